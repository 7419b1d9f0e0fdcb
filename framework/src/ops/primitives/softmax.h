#pragma once

#include "cornu/framework/internal/op.h"

// Softmax and its cross-entropy. Every op here works along the last axis, and has no attribute.

namespace cornu::detail {

/// The probabilities, from the logits.
extern const Op kSoftmax;
/// Their logarithms, from the logits.
extern const Op kLogSoftmax;
/// The gradient of the logits, from the probabilities and their gradient.
extern const Op kSoftmaxGradient;

/// The cross-entropy of each row, from the logits and their int32 labels.
extern const Op kCrossentropy;
/// The gradient of the logits, from the logits, the labels and the gradient of each row's loss.
extern const Op kCrossentropyGradient;

}  // namespace cornu::detail
