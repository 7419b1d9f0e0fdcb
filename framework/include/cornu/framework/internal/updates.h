#pragma once

#include "cornu/framework/tensor.h"

// Optimizer steps as fused ops: one pass over memory, in place when compiled. Tensors have the
// weight's shape and dtype, and rates are scalars of that dtype.

namespace cornu::detail {

/// The values after a step of Adam.
struct AdamState {
  Tensor weight;
  Tensor m;
  Tensor v;
};

/// m += (g - m)(1 - beta_1); v += (g^2 - v)(1 - beta_2); weight -= rate m / (sqrt(v) + epsilon).
/// `rate` includes the bias correction.
AdamState adam_update(const AdamState& state, const Tensor& gradient, const Tensor& rate,
                      double beta_1, double beta_2, double epsilon);

/// The values after a step with momentum.
struct MomentumState {
  Tensor weight;
  Tensor velocity;
};

/// Keras's form: velocity = momentum velocity - rate g; then weight += velocity, or with
/// `nesterov` weight += momentum velocity - rate g.
MomentumState momentum_update(const MomentumState& state, const Tensor& gradient,
                              const Tensor& rate, double momentum, bool nesterov);

}  // namespace cornu::detail
