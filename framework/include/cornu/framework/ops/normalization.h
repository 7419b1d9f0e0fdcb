#pragma once

#include "cornu/framework/tensor.h"

// Normalizations. Their statistics are computed in at least float32.

namespace cornu {

/// The result of `moments`.
struct Moments {
  Tensor mean;      ///< The mean.
  Tensor variance;  ///< The mean squared distance from it.
};

/// The mean and variance along `axes`. In float16 they saturate, rather than overflow.
Moments moments(const Tensor& x, const Axes& axes = {}, bool keepdims = false);

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, where all but `x` are vectors along
/// `axis`. `offset` and `scale` may be undefined. For the batch's own statistics, `normalize_batch`
/// is faster.
Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance,
                           int axis = -1, const Tensor& offset = {}, const Tensor& scale = {},
                           double epsilon = 1e-3);

/// Normalizes over several `axes` together. `gamma` and `beta` may be undefined. They have the
/// sizes of those axes, or else the rank of `x` and broadcast to it.
Tensor layer_normalization(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                           const Ints& axes, double epsilon = 1e-7);

/// x / sqrt(mean(x^2) + epsilon) along `axes`, times a `scale` that broadcasts or is undefined.
Tensor rms_normalization(const Tensor& x, const Tensor& scale = {}, const Axes& axes = -1,
                         double epsilon = 1e-7);

}  // namespace cornu
