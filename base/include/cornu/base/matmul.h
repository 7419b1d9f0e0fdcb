#pragma once

#include <cstdint>
#include <vector>

namespace cornu::base {

/// One batch axis of a batched matmul, with its stride in each array, in elements.
struct BatchAxis {
  std::int64_t count = 1;   ///< The length of the axis.
  std::int64_t a = 0;       ///< The stride in a; 0 broadcasts it.
  std::int64_t b = 0;       ///< The stride in b; 0 broadcasts it.
  std::int64_t result = 0;  ///< The stride in the result.
};

/// result (m, n) = a (m, k) times b (k, n), all row-major. Any size may be 0.
struct MatmulShape {
  std::int64_t m = 0;                 ///< Rows of the result.
  std::int64_t n = 0;                 ///< Columns of the result.
  std::int64_t k = 0;                 ///< The depth: how many terms each sum has.
  bool transpose_a = false;           ///< a is stored as (k, m).
  bool transpose_b = false;           ///< b is stored as (n, k).
  std::int64_t a_stride = 0;          ///< The leading dimension of a; 0 if dense.
  std::int64_t b_stride = 0;          ///< The same for b.
  std::int64_t result_stride = 0;     ///< The same for the result.
  std::vector<BatchAxis> batch = {};  ///< Outermost first; empty for a single matmul.
  /// Whether b is prepacked by `Gemm::pack`. Needs float32, and one b for the whole batch.
  bool packed = false;

  /// Its multiplications and additions, for profiles.
  double flops() const {
    double count = 2 * static_cast<double>(m * n) * static_cast<double>(k);
    for (const BatchAxis& axis : batch) count *= static_cast<double>(axis.count);
    return count;
  }
};

}  // namespace cornu::base
