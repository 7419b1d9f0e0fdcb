#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// Gives the output, the log total, and whether a query sees a key. All its arrays have the batch
/// first, but a mask may broadcast along it.
extern const Op kAttention;

/// Gives the gradients of the query, the key and the value. Likewise.
extern const Op kAttentionGradient;

}  // namespace cornu::detail
