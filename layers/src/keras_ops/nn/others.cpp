// Attention, cross-entropies and encodings.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/attention.h"
#include "cornu/framework/ops/crossentropy.h"
#include "keras_ops/nn/families.h"

namespace cornu::detail {
namespace {

Tree run_attention(OpArguments& in) {
  in.ignore({"flash_attention"});
  Tensor query = in.tensor("query");
  DotProductAttentionOptions options = {.mask = in.optional_tensor("mask"),
                                        .is_causal = in.setting("is_causal", false)};
  if (in["scale"].is_tensor()) {
    query *= cast(in.tensor("scale"), query.dtype());
    options.scale = 1;
  } else {
    options.scale = in.setting<std::optional<double>>("scale");
  }
  return dot_product_attention(
      query, in.tensor("key"), in.tensor("value"), options,
      {in.setting<std::optional<double>>("attn_logits_soft_cap"), in.optional_tensor("bias")});
}

/// Python adds the argument "epsilon", from Keras's global setting.
template <Tensor (*kFunction)(const Tensor&, const Tensor&, const CrossentropyOptions&)>
Tree run_crossentropy(OpArguments& in) {
  CrossentropyOptions options;
  options.from_logits = in.setting("from_logits", options.from_logits);
  options.axis = in.setting("axis", options.axis);
  options.epsilon = in.setting("epsilon", options.epsilon);
  return kFunction(in.tensor("target"), in.tensor("output"), options);
}

Tensor one_hot_along_axis(OpArguments& in, const Tensor& indices) {
  in.ignore({"sparse"});  // The numbers are the same.
  const Tensor rows =
      one_hot(indices, in.setting<std::int64_t>("num_classes"), in.setting("dtype", in.floatx()));
  return moveaxis(rows, -1, in.setting("axis", -1));
}

}  // namespace

void add_nn_others(OpTable& table) {
  table.add({
      {kNn, "BinaryCrossentropy", "binary_crossentropy(target, output, from_logits)",
       run_crossentropy<cornu::binary_crossentropy>},
      {kNn, "CategoricalCrossentropy",
       "categorical_crossentropy(target, output, from_logits, axis)",
       run_crossentropy<cornu::categorical_crossentropy>},
      {kNn, "SparseCategoricalCrossentropy",
       "sparse_categorical_crossentropy(target, output, from_logits, axis)",
       run_crossentropy<cornu::sparse_categorical_crossentropy>},
      {kNn, "DotProductAttention",
       "dot_product_attention(query, key, value, bias, mask, scale, is_causal, flash_attention, "
       "attn_logits_soft_cap)",
       run_attention},
      {kNn, "MultiHot", "multi_hot(x, num_classes, axis, dtype, sparse)",
       [](OpArguments& in) {
         const Tensor indices = in.tensor();
         return max(one_hot_along_axis(in, indices), indices.rank() > 1 ? 1 : 0);
       }},
      {kNn, "OneHot", "one_hot(x, num_classes, axis, dtype, sparse)",
       [](OpArguments& in) { return one_hot_along_axis(in, in.tensor()); }},
  });
}

}  // namespace cornu::detail
