#include "cornu/framework/operand.h"

namespace cornu {
namespace {

int kind_of(DType dtype) { return is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

}  // namespace

DType promote(const Operand& a, const Operand& b) {
  if (a.is_number() == b.is_number()) return promote(a.dtype(), b.dtype());
  const DType number = (a.is_number() ? a : b).dtype();
  const DType tensor = (a.is_number() ? b : a).dtype();
  return kind_of(number) > kind_of(tensor) ? number : tensor;
}

}  // namespace cornu
