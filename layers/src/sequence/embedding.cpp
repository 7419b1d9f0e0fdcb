#include "cornu/layers/embedding.h"

#include "adaptation/lora.h"
#include "core/checks.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(EmbeddingOptions, input_dim, output_dim, embeddings_initializer,
             embeddings_regularizer, embeddings_constraint, mask_zero)

// No autocast: ids may arrive as float32, and a cast to 16 bits would round them.
Embedding::Embedding(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = options.mask_zero, .autocast = false}) {
  detail::require_positive("input_dim", options.input_dim);
  detail::require_positive("output_dim", options.output_dim);
}

void Embedding::build(const Shape& /*input*/) {
  const Options& o = options();
  embeddings_ = add_weight("embeddings", {o.input_dim, o.output_dim},
                           {.initializer = o.embeddings_initializer,
                            .autocast = false,
                            .regularizer = o.embeddings_regularizer,
                            .constraint = o.embeddings_constraint});
}

Tensor Embedding::call(const Tensor& ids) {
  const Tensor rows = ids.dtype() == DType::int64 ? ids : cast(ids, DType::int32);
  return cast(gather(detail::adapted(*this, embeddings_), rows), compute_dtype());
}

Tree Embedding::compute_mask(const Tree& inputs, const Tree& /*mask*/) {
  return options().mask_zero ? not_equal(inputs, 0) : Tensor();
}

void detail::add_embedding_layers(BuiltinLayers& layers) {
  layers.add<Embedding>("Embedding", [](ConfigReader& config, const LayerOptions& common) {
    config.ignore({"input_length"});
    return read_layer<Embedding>(config, common);
  });
}

}  // namespace cornu
