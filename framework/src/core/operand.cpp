#include "cornu/framework/operand.h"

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"

namespace cornu {
namespace {

int kind_of(DType dtype) { return is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

}  // namespace

Tensor Operand::as(DType dtype) const {
  return is_number_ ? detail::scalar_tensor(number_, dtype) : cast(tensor_, dtype);
}

DType promote(const Operand& a, const Operand& b) {
  if (a.is_number() == b.is_number()) return promote(a.dtype(), b.dtype());
  const DType number = (a.is_number() ? a : b).dtype();
  const DType tensor = (a.is_number() ? b : a).dtype();
  return kind_of(number) > kind_of(tensor) ? number : tensor;
}

}  // namespace cornu
