#pragma once

#include "cornu/framework/internal/op.h"

// Every op here works on the rows of the last axis.

namespace cornu::detail {

extern const Op kSoftmax;
extern const Op kLogSoftmax;
/// The gradient of the logits, from the probabilities and their gradient.
extern const Op kSoftmaxGradient;

/// The cross-entropy of each row, from the logits and their int32 labels.
extern const Op kCrossentropy;
/// The gradient of the logits, from those two and the gradient of each row's cross-entropy.
extern const Op kCrossentropyGradient;

}  // namespace cornu::detail
