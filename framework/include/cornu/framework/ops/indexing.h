#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cornu/framework/operand.h"

// GatherShape and placing elements. An index outside its axis throws `ValueError`.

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

}  // namespace cornu
