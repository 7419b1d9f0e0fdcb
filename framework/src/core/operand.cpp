#include "cornu/framework/operand.h"

#include "core/dtypes.h"

namespace cornu {

DType promote(const Operand& a, const Operand& b) {
  if (a.is_number() == b.is_number()) return promote(a.dtype(), b.dtype());
  const DType number = (a.is_number() ? a : b).dtype();
  const DType tensor = (a.is_number() ? b : a).dtype();
  return detail::kind_rank(number) > detail::kind_rank(tensor) ? number : tensor;
}

}  // namespace cornu
