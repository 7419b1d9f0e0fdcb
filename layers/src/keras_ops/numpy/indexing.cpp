// NumPy's indexing.

#include "cornu/framework/ops/indexing.h"

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/axes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

/// An array of indices. An empty list has no dtype of its own.
Tensor indices_of(const Tree& argument) {
  const Tensor indices = tensor_of(argument);
  return !argument.is_tensor() && indices.size() == 0 ? cast(indices, DType::int32) : indices;
}

Subscript index_of(const Tree& part) {
  if (part.is_none()) return NewAxis();
  if (is_ellipsis(part)) return Ellipsis();
  if (part.is_dict()) {
    ConfigReader bounds(config_of(part));
    using Bound = std::optional<std::int64_t>;
    return Slice{bounds.take<Bound>("start"), bounds.take<Bound>("stop"),
                 bounds.take<Bound>("step").value_or(1)};
  }
  const bool is_number = part.kind() == Tree::Kind::scalar && is_integer(part.scalar().dtype());
  return is_number ? Subscript(part.scalar().whole()) : Subscript(indices_of(part));
}

/// Python's `x[key]`. A list at the top of the key stands for a tuple.
Tree run_get_item(OpArguments& in) {
  const Tree& key = in["key"];
  std::vector<Subscript> indices;
  for (const Tree& part : key.is_list() ? key.items() : std::span(&key, 1)) {
    indices.push_back(index_of(part));
  }
  return get_item(in.tensor(), indices);
}

}  // namespace

void add_numpy_indexing(OpTable& table) {
  table.add({
      {kNumpy, "GetItem", "get_item(x, key)", run_get_item},
      {kNumpy, "Nonzero", "nonzero(x)", [](OpArguments& in) { return nonzero(in.tensor()); }},
      {kNumpy, "Take", "take(x, indices, axis)",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return take(x, indices_of(in["indices"]), axis);
       }},
      {kNumpy, "TakeAlongAxis", "take_along_axis(x, indices, axis)",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return take_along_axis(x, in.tensor("indices"), axis);
       }},
      {kNumpy, "UnravelIndex", "unravel_index(indices, shape)",
       [](OpArguments& in) {
         return unravel_index(in.tensor("indices"), Shape(in.setting<Ints>("shape")));
       }},
  });
}

}  // namespace cornu::detail
