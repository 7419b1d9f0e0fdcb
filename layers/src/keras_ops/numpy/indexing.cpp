// NumPy's indexing.

#include <algorithm>

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/axes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

/// Python's `x[key]`, for integers, slices, None, an ellipsis and at most one array.
Tree run_get_item(OpArguments& in) {
  Tensor x = in.tensor();
  const Tree& key = in["key"];
  const std::span<const Tree> parts = key.is_list() ? key.items() : std::span(&key, 1);
  const auto picks = std::ranges::count_if(
      parts, [&](const Tree& part) { return !part.is_none() && !is_ellipsis(part); });
  const auto slices = std::ranges::count_if(parts, &Tree::is_dict);
  const int skipped = x.rank() - static_cast<int>(picks);
  if (skipped < 0) throw ShapeError(picks, " indices are too many for the shape ", x.shape());
  int axis = 0;
  for (const Tree& part : parts) {
    if (part.is_none()) {
      x = expand_dims(x, axis++);
    } else if (is_ellipsis(part)) {
      axis += skipped;
    } else if (part.is_dict()) {
      ConfigReader bounds(config_of(part));
      using Bound = std::optional<std::int64_t>;
      const Slice range{bounds.take<Bound>("start"), bounds.take<Bound>("stop"),
                        bounds.take<Bound>("step").value_or(1)};
      if (range != Slice()) x = slice_axis(x, axis, range);
      ++axis;
    } else if (part.kind() == Tree::Kind::scalar) {
      x = take(x, config_of(part).integer(), axis);
    } else {
      const Tensor indices = tensor_of(part);
      if (picks - slices > 1 || !is_integer(indices.dtype())) {
        throw UnsupportedError("an array among the indices must hold integers, and the others ",
                               "must be slices");
      }
      x = take(x, indices, axis);
      axis += indices.rank();
    }
  }
  return x;
}

}  // namespace

void add_numpy_indexing(OpTable& table) {
  table.add({
      {kNumpy, "GetItem", "get_item(x, key)", run_get_item},
      {kNumpy, "Take", "take(x, indices, axis)",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return take(x, in.tensor("indices"), axis);
       }},
      {kNumpy, "TakeAlongAxis", "take_along_axis(x, indices, axis)",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return take_along_axis(x, in.tensor("indices"), axis);
       }},
  });
}

}  // namespace cornu::detail
