#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Options of `ReversibleEmbedding`.
struct ReversibleEmbeddingOptions {
  std::int64_t input_dim = 0;   ///< One more than the largest id; required.
  std::int64_t output_dim = 0;  ///< The size of each vector; required.
  bool tie_weights = true;      ///< Whether the way back uses the same table, transposed.
  Initializer embeddings_initializer = "uniform";  ///< The first value of each table.
  Regularizer embeddings_regularizer = {};         ///< The forward table's penalty.
  Constraint embeddings_constraint = {};           ///< Projects that table after each update.
  bool mask_zero = false;                          ///< Takes the id 0 for padding, and masks it.
  std::optional<DType> reverse_dtype = {};         ///< The dtype in which logits are computed.
  std::optional<double> logit_soft_cap = {};       ///< Turns logits into cap * tanh(logits / cap).
};

/// An `Embedding` that also projects vectors back to a logit for each id, as a language model's
/// last layer does.
///
///     Tensor logits = tokens(hidden, {.arguments = {{"reverse", true}}});
class ReversibleEmbedding : public LayerWith<ReversibleEmbeddingOptions> {
 public:
  /// Throws `ValueError` unless both sizes are positive.
  explicit ReversibleEmbedding(const Options& options, const LayerOptions& common = {});

  /// (input_dim, output_dim); undefined until the layer is built.
  const Variable& embeddings() const { return embeddings_; }

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;
  Tree compute_mask(const Tree& inputs, const Tree& mask) override;

  Variable embeddings_;
  Variable reverse_embeddings_;
};

}  // namespace cornu
