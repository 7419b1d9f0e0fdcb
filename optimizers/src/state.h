#pragma once

#include <vector>

#include "cornu/optimizers/optimizer.h"

// Operations on an optimizer's variables as a whole.

namespace cornu::detail {

/// Takes `step` only if the tensor `condition` is true. It always runs, and `optimizer` and the
/// variables of `gradients` then select between their new and old values. Without a branch, a
/// compiled step stays one flat list of kernels.
void conditional_step(const Tensor& condition, const Optimizer& optimizer,
                      const Gradients& gradients, FunctionRef<void()> step);

/// The variables of `gradients`.
std::vector<Variable> variables_of(const Gradients& gradients);

/// Those of `tracked` that Keras's files hold.
std::vector<Variable> in_keras_files(const std::vector<TrackedVariable>& tracked);

/// Throws unless there is one value of the right shape for each variable.
void check_values_for(const std::vector<Variable>& variables, const std::vector<Tensor>& values);

}  // namespace cornu::detail
