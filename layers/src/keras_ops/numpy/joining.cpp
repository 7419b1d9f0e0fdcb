// NumPy's functions that join and split arrays.

#include <algorithm>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/array.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

/// Joins "xs" along `axis`. One of lower rank first gets the shape `raised[its rank]`.
Tensor joined_along(OpArguments& in, int axis, const std::vector<Shape>& raised) {
  std::vector<Tensor> parts = in.tensors("xs");
  for (Tensor& part : parts) {
    if (part.rank() == 2 && axis == 2) part = expand_dims(part, 2);
    if (part.rank() < std::ssize(raised)) part = reshape(part, raised[part.rank()]);
  }
  return concatenate(parts, axis);
}

Tree run_hstack(OpArguments& in) {
  const std::vector<Tensor> parts = in.tensors("xs");
  return joined_along(in, !parts.empty() && parts[0].rank() > 1 ? 1 : 0, {{1}});
}

Tree run_concatenate(OpArguments& in) {
  std::vector<Tensor> parts = in.tensors("xs");
  if (in.axes("axis", 0).is_all()) std::ranges::transform(parts, parts.begin(), ravel);
  return concatenate(parts, in.setting("axis", 0));
}

Tree run_append(OpArguments& in) {
  const Tensor a = in.tensor("x1");
  const Tensor b = in.tensor("x2");
  if (in["axis"].is_none()) return concatenate({ravel(a), ravel(b)});
  return concatenate({a, b}, in.setting("axis", 0));
}

/// Cuts "x" at the listed indices, or else `into` a number of sections.
Tree split_along(OpArguments& in, int axis,
                 std::vector<Tensor> (*into)(const Tensor&, int, int) = split) {
  constexpr std::string_view kCuts = "indices_or_sections";
  if (config_of(in[kCuts]).is_list()) return split_at(in.tensor(), in.setting<Ints>(kCuts), axis);
  return into(in.tensor(), in.setting(kCuts, 0), axis);
}

Tree run_vsplit(OpArguments& in) {
  const Shape shape = in.tensor().shape();
  if (shape.rank() < 2) throw ShapeError("vsplit needs two or more axes, but the shape is ", shape);
  return split_along(in, 0);
}

}  // namespace

void add_numpy_joining(OpTable& table) {
  table.add({
      {kNumpy, "Append", "append(x1, x2, axis)", run_append},
      {kNumpy, "ArraySplit", "array_split(x, indices_or_sections, axis)",
       [](OpArguments& in) { return split_along(in, in.setting("axis", 0), array_split); }},
      {kNumpy, "ColumnStack", "column_stack(xs)",
       [](OpArguments& in) { return joined_along(in, 1, {{1, 1}, {-1, 1}}); }},
      {kNumpy, "Concatenate", "concatenate(xs, axis)", run_concatenate},
      {kNumpy, "Dsplit", "dsplit(x, indices_or_sections)",
       [](OpArguments& in) { return split_along(in, 2); }},
      {kNumpy, "Dstack", "dstack(xs)",
       [](OpArguments& in) { return joined_along(in, 2, {{1, 1, 1}, {1, -1, 1}}); }},
      {kNumpy, "Hsplit", "hsplit(x, indices_or_sections)",
       [](OpArguments& in) { return split_along(in, in.tensor().rank() > 1 ? 1 : 0); }},
      {kNumpy, "Hstack", "hstack(xs)", run_hstack},
      {kNumpy, "Split", "split(x, indices_or_sections, axis)",
       [](OpArguments& in) { return split_along(in, in.setting("axis", 0)); }},
      {kNumpy, "Stack", "stack(x, axis)",
       [](OpArguments& in) { return stack(in.tensors("x"), in.setting("axis", 0)); }},
      {kNumpy, "Vsplit", "vsplit(x, indices_or_sections)", run_vsplit},
      {kNumpy, "Vstack", "vstack(xs)",
       [](OpArguments& in) { return joined_along(in, 0, {{1, 1}, {1, -1}}); }},
  });
}

}  // namespace cornu::detail
