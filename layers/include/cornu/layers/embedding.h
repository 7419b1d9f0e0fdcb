#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Options of `Embedding`.
struct EmbeddingOptions {
  std::int64_t input_dim = 0;                      ///< One more than the largest id; required.
  std::int64_t output_dim = 0;                     ///< The size of each vector; required.
  Initializer embeddings_initializer = "uniform";  ///< The table's first value.
  Regularizer embeddings_regularizer = {};         ///< The table's penalty.
  Constraint embeddings_constraint = {};           ///< Projects the table after each update.
  bool mask_zero = false;                          ///< Takes the id 0 for padding, and masks it.
};

/// Looks up a vector for each id. The table's gradient is sparse, as `IndexedSlices`.
///
/// Input: ids from 0 to `input_dim` - 1, of any shape; any other throws `ValueError`. Output: that
/// shape, then `output_dim`.
class Embedding : public LayerWith<EmbeddingOptions> {
 public:
  /// Throws `ValueError` unless both sizes are positive.
  explicit Embedding(const Options& options, const LayerOptions& common = {});

  /// (input_dim, output_dim); undefined until the layer is built.
  const Variable& embeddings() const { return embeddings_; }

 protected:
  void build(const Shape& input) override;
  Tensor call(const Tensor& ids) override;
  Tree compute_mask(const Tree& inputs, const Tree& mask) override;

 private:
  Variable embeddings_;
};

}  // namespace cornu
