#pragma once

#include <optional>
#include <vector>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/tensor.h"

// Checks and aligns the targets and predictions that a loss or metric is given.

namespace cornu::detail {

/// Keras's guard against dividing by zero and taking its logarithm.
inline constexpr double kEpsilon = 1e-7;

/// The result of `align`.
struct AlignedInputs {
  Tensor y_true;
  Tensor y_pred;
};

/// Prepares the arguments of `Loss::call`: reconciles a last axis of size 1 unless `keeps_shapes`,
/// and casts to `dtype`. The predictions keep their mask and their logits.
AlignedInputs align(const Tensor& y_true, const Tensor& y_pred, DType dtype, bool keeps_shapes);

/// The dtype in which to compare: `y_pred`'s if that is float64, else float32.
DType comparison_dtype(const Tensor& y_pred);

/// The dtype of a result that may have a fraction, for a metric of `dtype`.
inline DType result_dtype(DType dtype) { return is_floating(dtype) ? dtype : DType::float32; }

/// Throws unless there is a target for each prediction, since broadcasting would hide a mistake.
void require_same_shape(const Tensor& y_true, const Tensor& y_pred);

/// The number of columns. Throws unless `y_pred` is a matrix, with `expected` columns if given.
std::int64_t columns_of(const Shape& y_pred, std::optional<std::int64_t> expected = {});

/// `y_true` as integers in the shape of `y_pred` less its class `axis`.
Tensor class_ids(const Tensor& y_true, const Tensor& y_pred, int axis = -1);

/// `values` as a vector of `dtype`.
Tensor vector_of(const std::vector<double>& values, DType dtype);

}  // namespace cornu::detail
