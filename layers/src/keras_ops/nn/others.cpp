// Normalization, attention and encodings.

#include "cornu/framework/ops.h"
#include "keras_ops/nn/families.h"

namespace cornu::detail {
namespace {

Tree run_moments(OpArguments& in) {
  in.setting("synchronized", false);
  const Axes axes = in.axes("axes");
  const bool keepdims = in.setting("keepdims", false);
  return {mean(in.tensor(), axes, keepdims), var(in.tensor(), axes, keepdims)};
}

Tree run_attention(OpArguments& in) {
  in.setting("flash_attention", false);
  DotProductAttentionOptions options = {.is_causal = in.setting("is_causal", false)};
  if (!in["bias"].is_none()) throw UnsupportedError("a `bias` is not supported");
  if (in.setting("attn_logits_soft_cap", 0.0) != 0) {
    throw UnsupportedError("`attn_logits_soft_cap` is not supported");
  }
  if (!in["mask"].is_none()) options.mask = cast(in.tensor("mask"), DType::boolean);
  if (!in["scale"].is_none()) options.scale = in.setting("scale", 1.0);
  return dot_product_attention(in.tensor("query"), in.tensor("key"), in.tensor("value"), options);
}

}  // namespace

void add_nn_others(OpTable& table) {
  table.add({
      {kNn, "DotProductAttention",
       "dot_product_attention(query, key, value, bias, mask, scale, is_causal, flash_attention, "
       "attn_logits_soft_cap)",
       run_attention},
      {kNn, "Moments", "moments(x, axes, keepdims, synchronized)", run_moments},
      {kNn, "Normalize", "normalize(x, axis, order, epsilon)",
       [](OpArguments& in) {
         return normalize(in.tensor(), in.setting<Ints>("axis", -1), in.setting("order", 2),
                          in.setting("epsilon", 1e-7));
       }},
      {kNn, "OneHot", "one_hot(x, num_classes, axis, dtype, sparse)",
       [](OpArguments& in) {
         in.setting("sparse", false);
         const Tensor rows = one_hot(cast(in.tensor(), DType::int32), in.setting("num_classes", 0),
                                     in.setting("dtype", DType::float32));
         return moveaxis(rows, -1, in.setting("axis", -1));
       }},
  });
}

}  // namespace cornu::detail
