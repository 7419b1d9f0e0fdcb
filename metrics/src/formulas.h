#pragma once

#include "cornu/metrics/losses.h"

// What the losses compute for each sample, where a metric shares it.

namespace cornu::detail {

Tensor mean_squared_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_absolute_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_absolute_percentage_error(const Tensor& y_true, const Tensor& y_pred);
Tensor mean_squared_logarithmic_error(const Tensor& y_true, const Tensor& y_pred);
Tensor log_cosh(const Tensor& y_true, const Tensor& y_pred);
Tensor poisson(const Tensor& y_true, const Tensor& y_pred);
Tensor kl_divergence(const Tensor& y_true, const Tensor& y_pred);
Tensor hinge(const Tensor& y_true, const Tensor& y_pred);
Tensor squared_hinge(const Tensor& y_true, const Tensor& y_pred);
Tensor categorical_hinge(const Tensor& y_true, const Tensor& y_pred);

/// The cosine itself; the loss is its negative.
Tensor cosine(const Tensor& y_true, const Tensor& y_pred, int axis);

// These check their options, and give the function that has them.
SampleFunction binary_crossentropy(const BinaryCrossentropyOptions& options);
SampleFunction categorical_crossentropy(const CategoricalCrossentropyOptions& options);
SampleFunction sparse_categorical_crossentropy(const SparseCategoricalCrossentropyOptions& options);

}  // namespace cornu::detail
