#pragma once

#include "cornu/framework/internal/op.h"

// Normalizations whose channels are the last axis. All inputs have one dtype, and each op's
// attribute is epsilon, as a double.

namespace cornu::detail {

/// Batch normalization in training. Takes x, the scale and the offset. Gives the output and the
/// batch's mean and variance, and gradients flow through all three.
extern const Op kBatchNorm;
/// Its backward pass. Takes x, the scale, the mean, the variance and the output's gradient. Gives
/// the gradients of x, the scale and the offset.
extern const Op kBatchNormGradient;

/// Layer normalization. Takes x, the scale and the offset.
extern const Op kLayerNorm;
/// Its backward pass. Takes x, the scale and the output's gradient. Gives the gradients of x, the
/// scale and the offset.
extern const Op kLayerNormGradient;

}  // namespace cornu::detail
