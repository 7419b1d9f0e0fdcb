#include "keras_ops/numpy/axes.h"

#include "cornu/framework/ops/array.h"

namespace cornu::detail {

std::pair<Tensor, int> along_axis(OpArguments& in, const std::optional<Ints>& fallback) {
  const Tensor x = in.tensor();
  const Axes axes = in.axes("axis", fallback);
  if (axes.is_all()) return {ravel(x), 0};
  const Tensor array = x.rank() == 0 ? ravel(x) : x;
  const Ints listed = axes.in(array.shape());
  if (listed.size() != 1) throw ValueError("expected one axis, found ", listed);
  return {array, static_cast<int>(listed[0])};
}

}  // namespace cornu::detail
