#include <algorithm>

#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/framework/ops/statistics.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

/// The covariances as a matrix, in at least float32.
Tensor covariance_matrix(const Tensor& x) {
  if (x.rank() != 1 && x.rank() != 2) {
    throw ShapeError("expected a vector or a matrix, but the shape is ", x.shape(), ".");
  }
  if (is_complex(x.dtype())) throw UnsupportedError("complex numbers are not supported.");
  const Tensor rows =
      cast(x.rank() == 1 ? expand_dims(x, 0) : x, promote(x.dtype(), DType::float32));
  const Tensor centred = rows - mean(rows, -1, true);
  return matmul(centred, centred, {.transpose_b = true}) / std::max<std::int64_t>(x.dim(-1) - 1, 0);
}

Tensor as_result_for(const Tensor& x, const Tensor& matrix) {
  const Tensor result = matrix.size() == 1 ? reshape(matrix, {}) : matrix;
  return is_floating(x.dtype()) ? cast(result, x.dtype()) : result;
}

}  // namespace

Tensor cov(const Tensor& x) {
  return detail::compose("cov", x,
                         [](const Tensor& x) { return as_result_for(x, covariance_matrix(x)); });
}

Tensor corrcoef(const Tensor& x) {
  return detail::compose("corrcoef", x, [](const Tensor& x) {
    const Tensor covariances = covariance_matrix(x);
    const Tensor deviations = sqrt(diagonal(covariances));
    return as_result_for(x, clip(covariances / deviations / expand_dims(deviations, 1), -1, 1));
  });
}

}  // namespace cornu
