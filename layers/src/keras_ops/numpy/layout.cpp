// NumPy's functions that rearrange elements, and einops's.

#include <algorithm>
#include <cctype>
#include <sstream>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/array.h"
#include "keras_ops/numpy/axes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

/// Whether an argument is a tensor that a graph has yet to compute.
bool is_computed(const Tree& argument) {
  return argument.is_tensor() && !argument.tensor().has_values();
}

Tree run_expand_dims(OpArguments& in) {
  Tensor x = in.tensor();
  const Ints axes = in.setting<Ints>("axis");
  const Shape result(Ints::repeat(1, x.rank() + static_cast<int>(axes.size())));
  for (const std::int64_t axis : Axes(axes).in(result)) x = expand_dims(x, static_cast<int>(axis));
  return x;
}

PadWidths pad_widths_of(const Config& listed) {
  // One number or one pair stands for all axes.
  const bool has_rows = listed.is_list() && (listed.items().empty() || listed[0].is_list());
  PadWidths widths;
  for (const Config& row : has_rows ? listed.items() : std::vector{listed}) {
    Ints pair;
    from_config(row, pair);
    if (pair.empty() || pair.size() > 2) {
      throw ValueError("expected pairs of widths, found ", listed);
    }
    widths.emplace_back(pair[0], pair[pair.size() - 1]);
  }
  return widths;
}

Tree run_pad(OpArguments& in) {
  const Tensor x = in.tensor();
  const PadWidths widths = pad_widths_of(in.setting<Config>("pad_width"));
  const auto mode = in.setting<std::string>("mode", "constant");
  const Tree& value = in["constant_values"];
  if (value.is_none()) return pad(x, widths, mode);
  if (mode != "constant") {
    throw ValueError("Argument `constant_values` can only be provided when `mode == 'constant'`, ",
                     "but the mode is '", mode, "'");
  }
  if (value.kind() == Tree::Kind::scalar) return pad(x, widths, mode, value.scalar());
  return pad(x, widths, tensor_of(value));
}

Tree run_roll(OpArguments& in) {
  const Tensor x = in.tensor();
  const Tree& given = in["shift"];
  std::vector<Tree> shifts = {given};
  if (given.is_list()) shifts.assign(given.items().begin(), given.items().end());
  if (given.is_tensor() && given.tensor().rank() > 0) {
    const std::vector<Tensor> each = unstack(given.tensor());
    shifts.assign(each.begin(), each.end());
  }
  const bool is_flat = in["axis"].is_none();
  const auto axes = in.setting<Ints>("axis", 0);
  if (shifts.empty() || axes.empty() ||
      (shifts.size() != 1 && axes.size() != 1 && shifts.size() != axes.size())) {
    throw ValueError("expected one shift, or one for each of the axes ", axes, ", but got ",
                     shifts.size());
  }
  Tensor rolled = is_flat ? ravel(x) : x;
  for (std::size_t i = 0; i < std::max(axes.size(), shifts.size()); ++i) {
    const Tree& shift = shifts[i % shifts.size()];
    const int axis = rolled.shape().axis(axes[i % axes.size()]);
    rolled = is_computed(shift) ? roll(rolled, shift.tensor(), axis)
                                : roll(rolled, config_of(shift).integer(), axis);
  }
  return reshape(rolled, x.shape());
}

Tree run_rot90(OpArguments& in) {
  const auto axes = in.setting<std::vector<int>>("axes", {0, 1});
  if (axes.size() != 2) throw ValueError("`axes` must name two axes, but names ", axes.size());
  return rot90(in.tensor("array"), in.setting<std::int64_t>("k", 1), axes[0], axes[1]);
}

/// The sizes of axes come as keywords, by the names in the pattern.
Tree run_rearrange(OpArguments& in) {
  const auto pattern = in.setting<std::string>("pattern");
  std::string spaced = pattern;
  std::ranges::replace_if(
      spaced, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  std::istringstream names(spaced);
  std::map<std::string, std::int64_t> sizes;
  for (std::string name; names >> name;) {
    if (!in[name].is_none()) sizes[name] = in.setting<std::int64_t>(name);
  }
  return rearrange(in.tensor("tensor"), pattern, sizes);
}

}  // namespace

void add_numpy_layout(OpTable& table) {
  table.add("keras.src.ops.einops", "Rearrange", "(tensor, pattern)", run_rearrange);
  table.add({
      {kNumpy, "BroadcastTo", "broadcast_to(x, shape)",
       [](OpArguments& in) { return broadcast_to(in.tensor(), Shape(in.setting<Ints>("shape"))); }},
      {kNumpy, "ExpandDims", "expand_dims(x, axis)", run_expand_dims},
      {kNumpy, "Flip", "flip(x, axis)",
       [](OpArguments& in) { return flip(in.tensor(), in.axes()); }},
      {kNumpy, "Fliplr", "fliplr(x)", [](OpArguments& in) { return flip(in.tensor(), 1); }},
      {kNumpy, "Flipud", "flipud(x)", [](OpArguments& in) { return flip(in.tensor(), 0); }},
      {kNumpy, "Moveaxis", "moveaxis(x, source, destination)",
       [](OpArguments& in) {
         return moveaxis(in.tensor(), in.setting<Ints>("source"), in.setting<Ints>("destination"));
       }},
      {kNumpy, "", "ndim(x)", [](OpArguments& in) { return in.tensor().rank(); }},
      {kNumpy, "Pad", "pad(x, pad_width, mode, constant_values)", run_pad},
      {kNumpy, "Ravel", "ravel(x)", [](OpArguments& in) { return ravel(in.tensor()); }},
      {kNumpy, "Repeat", "repeat(x, repeats, axis)",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return repeat(x, in.setting<Ints>("repeats", 1), axis);
       }},
      {kNumpy, "Reshape", "reshape(x, newshape)",
       [](OpArguments& in) { return reshape(in.tensor(), Shape(in.setting<Ints>("newshape"))); }},
      {kNumpy, "Roll", "roll(x, shift, axis)", run_roll},
      {kNumpy, "Rot90", "rot90(array, k, axes)", run_rot90},
      {kNumpy, "", "size(x)", [](OpArguments& in) { return in.tensor().size(); }},
      {kNumpy, "Squeeze", "squeeze(x, axis)",
       [](OpArguments& in) { return squeeze(in.tensor(), in.axes()); }},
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
