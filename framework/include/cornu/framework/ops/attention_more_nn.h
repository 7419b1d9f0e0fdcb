#pragma once

#include "cornu/framework/ops/attention.h"

namespace cornu {

/// What `dot_product_attention` may do to the scaled scores, in this order.
struct AttentionScoreOptions {
  std::optional<double> soft_cap = {};  ///< Limits them, as cap * tanh(score / cap).
  Tensor bias = {};                     ///< Is added; broadcasts to (batch, heads, queries, keys).
};

/// `dot_product_attention` with such changes. If there are any, all the scores are stored.
Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const DotProductAttentionOptions& options,
                             const AttentionScoreOptions& scores);

}  // namespace cornu
