#pragma once

#include <string>
#include <vector>

#include "cornu/layers/layer.h"

// Masks travel with the tensors, by rules on which the readers of a file disagree. A mask that is
// computed by ops and given as an argument means the same to all of them.

namespace cornu::detail {

/// A model whose calls are given their masks.
struct ExplicitMasks {
  /// The config of a functional model with the same layers in the same order; null if none is of
  /// use.
  Config architecture = {};
  /// Whether no result depends on a travelling mask any more. The loss of a masked output does.
  bool is_complete = false;
};

/// Spells out the masks of `model` from the first call of a layer in `disputed` onward.
ExplicitMasks spell_out_masks(const Layer& model, const std::vector<std::string>& disputed);

}  // namespace cornu::detail
