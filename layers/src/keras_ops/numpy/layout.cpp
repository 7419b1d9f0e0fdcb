// NumPy's functions that rearrange elements.

#include <algorithm>

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/axes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

Tree run_expand_dims(OpArguments& in) {
  Tensor x = in.tensor();
  const Ints axes = in.setting<Ints>("axis");
  const Shape result(Ints::repeat(1, x.rank() + static_cast<int>(axes.size())));
  for (const std::int64_t axis : Axes(axes).in(result)) x = expand_dims(x, static_cast<int>(axis));
  return x;
}

Tree run_split(OpArguments& in) {
  const auto cuts = in.setting<Config>("indices_or_sections");
  const int axis = in.setting("axis", 0);
  Ints listed;
  from_config(cuts, listed);
  if (cuts.is_list()) return split_at(in.tensor(), listed, axis);
  return split(in.tensor(), static_cast<int>(cuts.integer()), axis);
}

Tree run_pad(OpArguments& in) {
  const Tensor x = in.tensor();
  const auto listed = in.setting<Config>("pad_width");
  // One number or one pair stands for all axes.
  const bool has_rows = listed.is_list() && listed[0].is_list();
  PadWidths widths;
  for (const Config& row : has_rows ? listed.items() : std::vector{listed}) {
    Ints pair;
    from_config(row, pair);
    if (pair.empty() || pair.size() > 2)
      throw ValueError("expected pairs of widths, found ", listed);
    widths.emplace_back(pair[0], pair[pair.size() - 1]);
  }
  return pad(x, widths, in.setting<std::string>("mode", "constant"),
             in.setting("constant_values", 0.0));
}

Tree run_roll(OpArguments& in) {
  Tensor x = in.tensor();
  const auto shifts = in.setting<Ints>("shift");
  const auto axes = in.setting<Ints>("axis");
  if (axes.empty() && shifts.size() == 1) return reshape(roll(ravel(x), shifts[0], 0), x.shape());
  if (shifts.empty() || axes.empty() ||
      (shifts.size() != 1 && axes.size() != 1 && shifts.size() != axes.size())) {
    throw ValueError("expected one shift, or one for each of the axes ", axes, ", but got ",
                     shifts);
  }
  for (std::size_t i = 0; i < std::max(axes.size(), shifts.size()); ++i) {
    x = roll(x, shifts[i % shifts.size()], static_cast<int>(axes[i % axes.size()]));
  }
  return x;
}

Tree run_hstack(OpArguments& in) {
  const std::vector<Tensor> parts = in.tensors("xs");
  return concatenate(parts, !parts.empty() && parts[0].rank() > 1 ? 1 : 0);
}

Tree run_column_stack(OpArguments& in) {
  std::vector<Tensor> parts = in.tensors("xs");
  for (Tensor& part : parts) {
    if (part.rank() == 1) part = expand_dims(part, 1);
  }
  return concatenate(parts, 1);
}

}  // namespace

void add_numpy_layout(OpTable& table) {
  table.add({
      {kNumpy, "BroadcastTo", "broadcast_to(x, shape)",
       [](OpArguments& in) { return broadcast_to(in.tensor(), in.setting<Shape>("shape")); }},
      {kNumpy, "ColumnStack", "column_stack(xs)", run_column_stack},
      {kNumpy, "Concatenate", "concatenate(xs, axis)",
       [](OpArguments& in) { return concatenate(in.tensors("xs"), in.setting("axis", 0)); }},
      {kNumpy, "ExpandDims", "expand_dims(x, axis)", run_expand_dims},
      {kNumpy, "Flip", "flip(x, axis)",
       [](OpArguments& in) { return flip(in.tensor(), in.axes()); }},
      {kNumpy, "Hstack", "hstack(xs)", run_hstack},
      {kNumpy, "Moveaxis", "moveaxis(x, source, destination)",
       [](OpArguments& in) {
         return moveaxis(in.tensor(), in.setting("source", 0), in.setting("destination", 0));
       }},
      {kNumpy, "Pad", "pad(x, pad_width, mode, constant_values)", run_pad},
      {kNumpy, "Ravel", "ravel(x)", [](OpArguments& in) { return ravel(in.tensor()); }},
      {kNumpy, "Repeat", "repeat(x, repeats, axis)",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return repeat(x, in.setting("repeats", 1), axis);
       }},
      {kNumpy, "Reshape", "reshape(x, newshape)",
       [](OpArguments& in) { return reshape(in.tensor(), Shape(in.setting<Ints>("newshape"))); }},
      {kNumpy, "Roll", "roll(x, shift, axis)", run_roll},
      {kNumpy, "Split", "split(x, indices_or_sections, axis)", run_split},
      {kNumpy, "Squeeze", "squeeze(x, axis)",
       [](OpArguments& in) { return squeeze(in.tensor(), in.axes()); }},
      {kNumpy, "Stack", "stack(x, axis)",
       [](OpArguments& in) { return stack(in.tensors("x"), in.setting("axis", 0)); }},
      {kNumpy, "Swapaxes", "swapaxes(x, axis1, axis2)",
       [](OpArguments& in) {
         return swapaxes(in.tensor(), in.setting("axis1", 0), in.setting("axis2", 0));
       }},
      {kNumpy, "Tile", "tile(x, repeats)",
       [](OpArguments& in) { return tile(in.tensor(), in.setting<Ints>("repeats")); }},
      {kNumpy, "Transpose", "transpose(x, axes)",
       [](OpArguments& in) { return transpose(in.tensor(), in.setting<Ints>("axes")); }},
  });
}

}  // namespace cornu::detail
