#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "cornu/framework/operand.h"

// Picking and placing elements. An index outside its axis throws `ValueError`.

namespace cornu {

/// Python's `start:stop:step` on one axis.
struct Slice {
  std::optional<std::int64_t> start = {};  ///< The first index; counts from the end if negative.
  std::optional<std::int64_t> stop = {};   ///< The index at which to stop; likewise.
  std::int64_t step = 1;                   ///< Goes backwards if negative.

  /// Whether all fields are the same.
  bool operator==(const Slice&) const = default;
};

/// Python's `x[a:b, c:d]` as `slice(x, {{a, b}, {c, d}})`. Later axes stay whole.
Tensor slice(const Tensor& x, const std::vector<Slice>& slices);
/// `x` sliced along `axis` alone.
Tensor slice_axis(const Tensor& x, int axis, const Slice& slice);
/// Entry `index` along `axis`, without that axis.
Tensor take(const Tensor& x, std::int64_t index, int axis);
/// The entries at `indices` along `axis`. A negative index counts from the end.
Tensor take(const Tensor& x, const Tensor& indices, int axis);
/// The same, but a negative index is an error. Along axis 0 its gradient is `IndexedSlices`.
Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0);
/// For each position of `indices`, the element of `x` that it picks along `axis`.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis);
/// `x` with `updates` added to the entries at `indices` along `axis`. Repeated indices add up.
Tensor index_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0);
/// `x` with the entries at `indices` along `axis` replaced. Of repeated indices the last wins.
Tensor index_update(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis = 0);
/// Zeros of `shape`, with `values` added at the coordinates along the last axis of `indices`.
Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape);
/// `x` with `updates` at the coordinates along the last axis of `indices`. The last of equal wins.
Tensor scatter_update(const Tensor& x, const Tensor& indices, const Tensor& updates);
/// `x` with `updates` in place of the block of that shape which begins at `start_indices`.
Tensor slice_update(const Tensor& x, const Ints& start_indices, const Tensor& updates);
/// Entry i of the result is the sum of the entries of `data` whose segment id is i. Entries with a
/// negative id are left out.
Tensor segment_sum(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments);
/// A new last axis that is 1 at each index. An index out of range gives all zeros, as in Keras.
Tensor one_hot(const Tensor& indices, std::int64_t num_classes, DType dtype = DType::float32);
/// In place of the last axis of `indices`, one that is 1 at each of them.
Tensor multi_hot(const Tensor& indices, std::int64_t num_classes, DType dtype = DType::float32);

/// `x` in ascending order along `axis`.
Tensor sort(const Tensor& x, int axis = -1);
/// The int32 indices that sort `x` along `axis`, with equal elements in their first order.
Tensor argsort(const Tensor& x, int axis = -1);

/// The result of `top_k`.
struct TopK {
  Tensor values;   ///< Descending.
  Tensor indices;  ///< Where they were, as int32.
};

/// The `k` largest elements along the last axis. Of equal ones the first come first.
TopK top_k(const Tensor& x, std::int64_t k);
/// Whether fewer than `k` predictions along the last axis exceed the one that each target picks.
Tensor in_top_k(const Tensor& targets, const Tensor& predictions, std::int64_t k);
/// Where in an ascending vector each value belongs, as int32: before equal elements for the `side`
/// "left", and after them for "right".
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values,
                    std::string_view side = "left");

/// Python's `None` among indices: a new axis of size 1.
struct NewAxis {};
/// Python's `...` among indices: all axes that the others leave.
struct Ellipsis {};
/// One of the indices of `get_item`. A tensor holds integers, or is a mask of bools.
using Subscript = std::variant<std::int64_t, Slice, Tensor, NewAxis, Ellipsis>;

/// NumPy's `x[key]`, with all its rules. A mask must have values, since it decides the shape.
///
///     get_item(x, {rows, Ellipsis(), Slice{1, 3}});  // x[rows, ..., 1:3]
Tensor get_item(const Tensor& x, const std::vector<Subscript>& key);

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
