#pragma once

#include <cstdint>

#include "cornu/framework/random.h"

// Attention as layers need it. Tensors are laid out as for `dot_product_attention`.

namespace cornu::detail {

/// Which keys each query sees, and how sharply.
struct AttentionPattern {
  double scale = 1;
  bool causal = false;
  std::int64_t window = 0;  ///< Unless 0, query i sees no key this far from i, or farther.
  Tensor mask = {};         ///< Boolean; broadcasts to (batch, heads, queries, keys).
  Tensor query_mask = {};   ///< Boolean (batch, queries); false for those that see no key.
};

struct AttendOptions {
  /// Whether a query that sees no key gets the mean of the values, and not zeros.
  bool blind_get_mean = false;
  double dropout = 0;  ///< The share of the weights to drop.
  Seed seed = {};
};

/// The weighted sums of the values.
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
              const AttentionPattern& pattern, const AttendOptions& options);

/// The weights, as (batch, heads, queries, keys). Those of hidden keys are 0.
Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionPattern& pattern);

}  // namespace cornu::detail
