#include "cornu/layers/reversible_embedding.h"

#include "adaptation/lora.h"
#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "sequence/attention_inputs.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(ReversibleEmbeddingOptions, input_dim, output_dim, tie_weights, embeddings_initializer,
             embeddings_regularizer, embeddings_constraint, mask_zero, reverse_dtype,
             logit_soft_cap)

ReversibleEmbedding::ReversibleEmbedding(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false, .argument_names = {"reverse"}}) {
  detail::require_positive("input_dim", options.input_dim);
  detail::require_positive("output_dim", options.output_dim);
  detail::require_positive("logit_soft_cap", options.logit_soft_cap.value_or(1));
}

void ReversibleEmbedding::build(const Shape& /*input*/) {
  const Options& o = options();
  embeddings_ = add_weight("embeddings", {o.input_dim, o.output_dim},
                           {.initializer = o.embeddings_initializer,
                            .autocast = false,
                            .regularizer = o.embeddings_regularizer,
                            .constraint = o.embeddings_constraint});
  if (o.tie_weights) return;
  reverse_embeddings_ = add_weight("reverse_embeddings", {o.output_dim, o.input_dim},
                                   {.initializer = o.embeddings_initializer, .autocast = false});
}

Tensor ReversibleEmbedding::call(const Tensor& input) {
  const Options& o = options();
  if (!detail::is_set(argument("reverse"))) {
    const Tensor rows = input.dtype() == DType::int64 ? input : cast(input, DType::int32);
    return cast(gather(detail::adapted(*this, embeddings_), rows), compute_dtype());
  }
  const DType dtype = o.reverse_dtype.value_or(promote(input.dtype(), compute_dtype()));
  const Tensor table =
      o.tie_weights ? detail::adapted(*this, embeddings_) : reverse_embeddings_.value();
  const Tensor logits =
      matmul(cast(input, dtype), cast(table, dtype), {.transpose_b = o.tie_weights});
  return o.logit_soft_cap ? tanh(logits / *o.logit_soft_cap) * *o.logit_soft_cap : logits;
}

Tree ReversibleEmbedding::compute_mask(const Tree& inputs, const Tree& /*mask*/) {
  const bool masks = options().mask_zero && !detail::is_set(argument("reverse"));
  return masks ? not_equal(inputs, 0) : Tensor();
}

void detail::add_reversible_embedding_layers(BuiltinLayers& layers) {
  layers.add<ReversibleEmbedding>("ReversibleEmbedding");
}

}  // namespace cornu
