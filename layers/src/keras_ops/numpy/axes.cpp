#include "keras_ops/numpy/axes.h"

#include "cornu/framework/ops/array.h"

namespace cornu::detail {

std::pair<Tensor, int> along_axis(OpArguments& in) {
  const Tensor x = in.tensor();
  const Ints axis = in.setting<Ints>("axis");
  if (axis.size() > 1) throw UnsupportedError("expected one axis, found ", axis);
  return axis.empty() ? std::pair(reshape(x, {-1}), 0) : std::pair(x, static_cast<int>(axis[0]));
}

}  // namespace cornu::detail
