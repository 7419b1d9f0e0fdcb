#pragma once

#include <optional>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Options of `dot_product_attention`.
struct DotProductAttentionOptions {
  /// Broadcasts to (batch, heads, queries, keys), and is false where a query may not see a key.
  Tensor mask = {};
  std::optional<double> scale = {};  ///< Of the scores; by default 1 / sqrt(depth).
  bool is_causal = false;            ///< Whether query i sees no key after i.
};

/// softmax(scale * query * transposed key) * value, without storing all the scores.
///
/// Each is (batch, positions, heads, depth). The keys and values may have fewer heads, which
/// neighbouring query heads then share. A query that sees no key gets the mean of the values.
Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const DotProductAttentionOptions& options = {});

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
