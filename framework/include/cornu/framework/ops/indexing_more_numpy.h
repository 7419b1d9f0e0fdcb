#pragma once

#include <variant>

#include "cornu/framework/ops/indexing.h"

namespace cornu {

/// Python's `None` among indices: a new axis of size 1.
struct NewAxis {};
/// Python's `...` among indices: all axes that the others leave.
struct Ellipsis {};
/// One of the indices of `get_item`. A tensor holds integers, or is a mask of bools.
using Index = std::variant<std::int64_t, Slice, Tensor, NewAxis, Ellipsis>;

/// NumPy's `x[key]`, with all its rules. A mask must have values, since it decides the shape.
///
///     get_item(x, {rows, Ellipsis(), Slice{1, 3}});  // x[rows, ..., 1:3]
Tensor get_item(const Tensor& x, const std::vector<Index>& key);

/// The block of `x` that has `shape` and begins at `starts`: one integer for each axis, which may
/// be computed in a graph.
Tensor dynamic_slice(const Tensor& x, const std::vector<Tensor>& starts, const Shape& shape);
/// `x` with `updates` in place of such a block.
Tensor dynamic_slice_update(const Tensor& x, const std::vector<Tensor>& starts,
                            const Tensor& updates);
/// `scatter_update` that combines each entry with all its updates by `reduction`: "add", "mul",
/// "max" or "min".
Tensor scatter_reduce(const Tensor& x, const Tensor& indices, const Tensor& updates,
                      std::string_view reduction);

/// For each axis, the int32 coordinates of the elements that are not zero. `x` must have values.
std::vector<Tensor> nonzero(const Tensor& x);
/// For each axis of `shape`, the coordinates of the elements at these row-major positions. As in
/// JAX, a negative one counts from the end, and one outside the shape is moved to the nearest end.
std::vector<Tensor> unravel_index(const Tensor& indices, const Shape& shape);

}  // namespace cornu
