#pragma once

#include <cstdint>

#include "cornu/base/sequence.h"
#include "cornu/framework/internal/op.h"
#include "ops/primitives/operand_set.h"

namespace cornu::detail {

namespace attention {

/// The inputs of both ops, in order. The key heads divide the heads, and neighbouring heads share
/// one. Masks are boolean, with the keys before the queries as the kernels want them.
enum AttentionSlot : std::uint8_t {
  kQuery,  ///< (batch, queries, heads, depth).
  kKey,    ///< (batch, keys, key heads, depth).
  kValue,  ///< (batch, keys, key heads, value depth).

  // Only the gradient op has these three.
  kLogSumExp,   ///< The second output of `kAttention`.
  kOutputGrad,  ///< The gradient of its first output.
  kDelta,       ///< (batch, queries, heads): the dot product of that output and its gradient.

  // Both are optional.
  kScoreMask,    ///< Broadcasts to (batch, heads, keys, queries). False masks a key for a query.
  kDropoutMask,  ///< (batch, heads, keys, queries). False drops a weight.
};

}  // namespace attention

/// The attribute of both ops.
struct AttentionAttrs {
  base::AttentionRule rule = {};
  OperandSet inputs = {};

  bool operator==(const AttentionAttrs&) const = default;
};

/// Scaled dot-product attention. Its outputs, all 0 for a query whose keys are all masked:
/// - the weighted sums of the values, (batch, queries, heads, value depth);
/// - the logsumexp of the scores divided by ln 2, (batch, queries, heads);
/// - whether the query has an unmasked key, in that shape too.
extern const Op kAttention;

/// The backward pass of `kAttention`, which recomputes the weights from the logsumexp. It gives the
/// gradients of the query, the key and the value.
extern const Op kAttentionGradient;

}  // namespace cornu::detail
