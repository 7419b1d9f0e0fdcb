#pragma once

#include "compiler/rewriter.h"

namespace cornu::detail::cpu {

/// The rule that finds a step of Adam, or of SGD with momentum, that is written in plain ops as
/// Keras writes it. The fused op updates all states in one pass, and takes sparse gradients.
void match_updates(Rewriter& rewriter, const Node& node);

}  // namespace cornu::detail::cpu
