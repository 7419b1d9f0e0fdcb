#pragma once

#include "cornu/optimizers/optimizer.h"

namespace cornu::detail {

/// Applies the clipping that `options` ask for, if any, to dense `gradients`.
Gradients clip_gradients(Gradients gradients, const OptimizerOptions& options);

}  // namespace cornu::detail
