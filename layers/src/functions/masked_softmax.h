#pragma once

#include <string_view>

#include "cornu/framework/config.h"
#include "cornu/framework/ops.h"

// The option `mask_mode` of `Softmax` and the attention layers. `SoftmaxOptions` explains it.

namespace cornu::detail {

/// Throws `ValueError` unless `mode` is one of the modes.
void require_mask_mode(std::string_view mode);

/// Whether `mode` gives masked scores the probability 0, even where all are masked.
inline bool excludes_masked(std::string_view mode) { return mode == "exclude"; }

/// A layer's `config` without a `mask_mode` that has its default, since Keras lacks the option.
Config without_default_mask_mode(Config config);

/// Probabilities that sum to 1 over `axes` together.
Tensor softmax_over(const Tensor& scores, const Axes& axes);

/// The same, with the scores hidden where `mask` is false. The mask may be undefined.
Tensor masked_softmax(const Tensor& scores, const Tensor& mask, std::string_view mode,
                      const Axes& axes = -1);

}  // namespace cornu::detail
