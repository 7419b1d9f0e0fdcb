#pragma once

#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {

/// The logits from which to compute a cross-entropy of `output`: those behind `activation`, or with
/// `from_logits` the output itself. Undefined if there are only probabilities.
Tensor logits_for(const Tensor& output, ActivationKind activation, bool from_logits);

}  // namespace cornu::detail
