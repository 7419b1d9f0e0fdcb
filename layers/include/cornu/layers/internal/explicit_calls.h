#pragma once

#include <string>
#include <vector>

#include "cornu/layers/layer.h"

// Releases of Keras disagree on how masks propagate, and Keras 3 has no time-major sequences. So a
// model is saved with explicit ops that compute its masks and swap its axes, which all read alike.

namespace cornu::detail {

/// A model rewritten so that each call gets its mask as an argument, and batch-major sequences.
struct ExplicitCalls {
  /// The config of the rewritten functional model, which has the same layers in the same order.
  /// Null if nothing needs rewriting, or if the model cannot be rewritten.
  Config architecture = {};
  /// Whether no result still depends on mask propagation. The loss of a masked output always does.
  bool is_complete = false;
};

/// Rewrites `model`, from the first call of a layer that `disputed` names. Those are the layers on
/// whose calls the releases disagree.
ExplicitCalls make_calls_explicit(const Layer& model, const std::vector<std::string>& disputed);

}  // namespace cornu::detail
