#pragma once

#include "cornu/framework/internal/kernel.h"

namespace cornu::detail {

/// Whether `op` is an optimizer's step, which takes its states, the gradient and the rate.
bool is_update(const Op& op);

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

/// The binder of `kUpdateByRows`.
Kernel bind_update_by_rows(const Signature& signature);

}  // namespace cornu::detail
