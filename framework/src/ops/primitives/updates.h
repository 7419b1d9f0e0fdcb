#pragma once

#include "cornu/framework/internal/op.h"

// Optimizer steps. Each takes its states, the gradient and the rate, and gives the new states.

namespace cornu::detail {

/// The attribute of `kAdamUpdate`.
struct AdamAttrs {
  double beta_1;
  double beta_2;
  double epsilon;
  bool operator==(const AdamAttrs&) const = default;
};

/// The attribute of `kMomentumUpdate`.
struct MomentumAttrs {
  double momentum;
  bool nesterov;
  bool operator==(const MomentumAttrs&) const = default;
};

/// Adam's step. Its states are the weight and the two moments.
extern const Op kAdamUpdate;
/// The step of SGD with momentum. Its states are the weight and the velocity.
extern const Op kMomentumUpdate;

/// The attribute of `kUpdateByRows`.
struct RowUpdateAttrs {
  const Op* update;
  Attrs attrs;
  bool wraps;  ///< Whether a negative index counts from the end.

  bool operator==(const RowUpdateAttrs&) const = default;
};

/// For the compiler: a float32 optimizer step with a sparse gradient, such as an embedding's. It
/// takes the gradient's rows in its place, and their indices last. Every weight is still updated,
/// but the dense gradient is never stored.
extern const Op kUpdateByRows;

}  // namespace cornu::detail
