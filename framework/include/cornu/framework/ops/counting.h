#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/tensor.h"

// Finding, counting and binning values. Indices and counts are int32.

namespace cornu {

/// Options of `unique`.
struct UniqueOptions {
  std::optional<int> axis = {};  ///< Compares whole entries along this axis, and not elements.
  /// Cuts or pads the results to this length. A graph needs it, since its shapes are fixed.
  std::optional<std::int64_t> size = {};
  Tensor fill_value = {};  ///< What pads the values; by default the smallest of them.
};

/// The result of `unique`.
struct Unique {
  Tensor values;   ///< Ascending.
  Tensor indices;  ///< Where each first occurs in the input.
  Tensor inverse;  ///< For each element or entry of the input, its place among the values.
  Tensor counts;   ///< How often each occurs.
};

/// The distinct values of `x`. Each NaN is distinct.
Unique unique(const Tensor& x, const UniqueOptions& options = {});

/// Whether each element of `x` occurs anywhere in `candidates`.
Tensor isin(const Tensor& x, const Tensor& candidates);

/// How often 0, 1, 2, ... occur in a vector or in each row of a matrix, or the sums of their
/// `weights`. Counts up to the largest, and at least `minlength` numbers. In a graph the length is
/// `minlength`, and a number that does not fit throws.
Tensor bincount(const Tensor& x, std::int64_t minlength = 0, const Tensor& weights = {});

/// The bin of each element: i where `edges[i - 1] <= x < edges[i]`, or, if the edges descend,
/// where `edges[i - 1] > x >= edges[i]`.
Tensor digitize(const Tensor& x, const Tensor& edges);

/// The result of `histogram`.
struct Histogram {
  Tensor counts;  ///< For each bin. Only the last includes its upper edge.
  Tensor edges;   ///< One more than there are bins.
};

/// Counts the elements in `bins` equal bins from the smallest to the largest.
Histogram histogram(const Tensor& x, std::int64_t bins = 10);
/// The same from `low` to `high`. Other elements are left out.
Histogram histogram(const Tensor& x, std::int64_t bins, double low, double high);

}  // namespace cornu
