#pragma once

#include "gpu/steps.h"

// Each adds the steps of the op that `steps` is for, and returns false for a case that it does not
// cover. Such an op runs through its decomposition, as the normalizations, optimizer updates,
// attention and recurrences always do, or else on the CPU.

namespace cornu::detail::gpu {

/// Any op.
bool add_steps(Steps& steps);

bool add_matmul(Steps& steps);
bool add_convolution(Steps& steps);
bool add_pooling(Steps& steps);

}  // namespace cornu::detail::gpu
