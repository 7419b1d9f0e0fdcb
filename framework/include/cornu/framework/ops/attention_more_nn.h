#pragma once

#include "cornu/framework/ops/attention.h"

namespace cornu::detail {

/// `dot_product_attention` that stores the scores, to limit them by `soft_cap` and add `bias`.
Tensor unfused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const DotProductAttentionOptions& options, const Tensor& bias,
                         std::optional<double> soft_cap);

}  // namespace cornu::detail
