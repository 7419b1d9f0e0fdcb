#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

struct AdamAttrs {
  double beta_1;
  double beta_2;
  double epsilon;
  bool operator==(const AdamAttrs&) const = default;
};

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

/// For the compiler: a float32 update whose gradient is zero but for some rows, as an embedding's
/// is. It takes those rows in the gradient's place, and their indices last. Every weight is updated
/// all the same, but the whole gradient is never stored.
extern const Op kUpdateByRows;

}  // namespace cornu::detail
