// The functions of `keras.ops.core` that take no function.

#include <algorithm>

#include "cornu/framework/ops.h"
#include "keras_ops/table.h"

namespace cornu::detail {
namespace {

Tree run_slice(OpArguments& in) {
  const auto starts = in.setting<Ints>("start_indices");
  const auto sizes = in.setting<Ints>("shape");
  const Tensor x = in.tensor("inputs");
  bool fits = std::ssize(starts) == x.rank() && sizes.size() == starts.size();
  std::vector<Slice> slices;
  for (int axis = 0; fits && axis < x.rank(); ++axis) {
    const std::int64_t size = std::max<std::int64_t>(sizes[axis], 0);
    fits = starts[axis] >= 0 && starts[axis] <= x.dim(axis) - size;
    if (fits) slices.push_back({starts[axis], sizes[axis] < 0 ? x.dim(axis) : starts[axis] + size});
  }
  if (fits) return slice(x, slices);
  throw ShapeError("a block of shape ", sizes, " at ", starts, " does not lie within ", x.shape());
}

}  // namespace

void add_core_ops(OpTable& table) {
  table.add_unary(kCore, {{"StopGradient", stop_gradient}}, "variable");
  table.add({
      {kCore, "Cast", "cast(x, dtype)", [](OpArguments& in) { return in.in_dtype(in.tensor()); }},
      {kCore, "ConvertToTensor", "convert_to_tensor(x, dtype, sparse, ragged)",
       [](OpArguments& in) { return in.in_dtype(in.tensor()); }},
      {kCore, "Slice", "slice(inputs, start_indices, shape)", run_slice},
      {kCore, "Unstack", "unstack(x, num, axis)",
       [](OpArguments& in) {
         in.setting("num", 0);
         return unstack(in.tensor(), in.setting("axis", 0));
       }},
  });
}

}  // namespace cornu::detail
