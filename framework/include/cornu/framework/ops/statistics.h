#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

// Order statistics, covariances, and reductions by segment.

namespace cornu {

/// Options of `quantile` and `nanquantile`.
struct QuantileOptions {
  Axes axes = {};         ///< The axes to reduce.
  bool keepdims = false;  ///< Keeps those, with size 1.
  /// What lies between two elements: "linear", "lower", "higher", "midpoint" or "nearest".
  std::string method = "linear";
};

/// A quantile for each fraction in `q`, whose axes come first; NaN if any element is. A fraction
/// outside [0, 1] throws, or gives NaN if it is known only when a graph function runs.
Tensor quantile(const Tensor& x, const Tensor& q, const QuantileOptions& options = {});
/// The same of the elements that are not NaN.
Tensor nanquantile(const Tensor& x, const Tensor& q, const QuantileOptions& options = {});
/// The median of the elements that are not NaN.
Tensor nanmedian(const Tensor& x, const Axes& axes = {}, bool keepdims = false);

/// The unbiased covariances of the rows of a matrix. One row, or a vector, gives a scalar.
Tensor cov(const Tensor& x);
/// Their Pearson correlation coefficients.
Tensor corrcoef(const Tensor& x);

/// As `segment_sum`, for the largest. An empty segment gives the lowest finite number.
Tensor segment_max(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments);
/// As `segment_sum`, for the smallest. An empty segment gives the highest finite number.
Tensor segment_min(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments);
/// As `segment_sum`, for the product. An empty segment gives 1.
Tensor segment_prod(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments);

}  // namespace cornu
