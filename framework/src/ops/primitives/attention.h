#pragma once

#include <cstdint>

#include "cornu/base/sequence.h"
#include "cornu/framework/internal/op.h"
#include "ops/primitives/operand_set.h"

namespace cornu::detail {

namespace attention {

/// The inputs of both ops, in order. Arrays are (batch, position, head, depth), or lack the depth.
enum AttentionRole : std::uint8_t {
  kQuery,
  kKey,
  kValue,
  kLogTotal,   ///< For the gradient: the forward op's second output.
  kGrad,       ///< For the gradient: that of the output.
  kExpected,   ///< For the gradient: the sum over the depth of the output times its gradient.
  kScoreMask,  ///< Optional, (batch, heads, keys, queries): false hides a key from a query.
  kKept,       ///< Optional, likewise: false drops a weight.
};

}  // namespace attention

/// The attribute of both ops.
struct AttentionSettings {
  base::AttentionRule rule = {};
  OperandSet inputs = {};

  bool operator==(const AttentionSettings&) const = default;
};

/// Gives the output, the log total, and whether a query sees a key. All its arrays have the batch
/// first, but a mask may broadcast along it.
extern const Op kAttention;

/// Gives the gradients of the query, the key and the value. Likewise.
extern const Op kAttentionGradient;

}  // namespace cornu::detail
