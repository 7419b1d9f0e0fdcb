#pragma once

#include <string>
#include <vector>

#include "cornu/layers/layer.h"

// The readers of a file disagree on how masks travel with the tensors, and not all know time-major
// sequences. Ops that compute a mask or swap axes mean the same to all of them.

namespace cornu::detail {

/// A model whose calls are given their masks, and sequences with the batch first.
struct ExplicitCalls {
  /// The config of a functional model with the same layers in the same order; null if none is of
  /// use.
  Config architecture = {};
  /// Whether no result depends on a travelling mask any more. The loss of a masked output does.
  bool is_complete = false;
};

/// Spells out the call rules of `model` from the first call of a layer in `disputed` onward.
ExplicitCalls spell_out_call_rules(const Layer& model, const std::vector<std::string>& disputed);

}  // namespace cornu::detail
