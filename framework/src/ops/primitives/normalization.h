#pragma once

#include "cornu/framework/internal/op.h"

// All inputs have one dtype, and each op's attribute is epsilon, as a double.

namespace cornu::detail {

/// (x, scale, offset) gives (output, mean, variance). Gradients flow through all three.
extern const Op kNormalizeBatch;
/// (x, scale, mean, variance, grad) gives the gradients of (x, scale, offset).
extern const Op kNormalizeBatchGradient;

/// (x, scale, offset) gives the output.
extern const Op kNormalizeLayer;
/// (x, scale, grad) gives the gradients of (x, scale, offset).
extern const Op kNormalizeLayerGradient;

}  // namespace cornu::detail
