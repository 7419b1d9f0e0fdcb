#pragma once

#include <cstdint>

#include "cornu/framework/random.h"

// Attention as layers need it. Tensors are laid out as for `dot_product_attention`.

namespace cornu::detail {

/// How the scores are scaled and masked.
struct AttentionPattern {
  double scale = 1;         ///< Multiplies the scores.
  bool causal = false;      ///< Masks the keys after i for query i.
  std::int64_t window = 0;  ///< Unless 0, masks the keys this far from the query, or farther.
  Tensor mask = {};         ///< Boolean; broadcasts to (batch, heads, queries, keys).
  Tensor query_mask = {};   ///< Boolean (batch, queries); false masks all keys of a query.
};

/// What `fused_attention` does after the softmax.
struct FusedAttentionOptions {
  /// Whether a query whose keys are all masked gets the mean of the values, rather than zeros.
  bool average_if_fully_masked = false;
  double dropout = 0;  ///< The share of the weights to drop.
  Seed seed = {};
};

/// Scaled dot-product attention as one op. Its kernel does not store the weights.
Tensor fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const AttentionPattern& pattern, const FusedAttentionOptions& options);

/// The softmax of the scores, as (batch, heads, queries, keys). Masked keys get 0.
Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionPattern& pattern);

}  // namespace cornu::detail
