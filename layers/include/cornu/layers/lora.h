#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Options of `enable_lora`.
struct LoraOptions {
  std::int64_t rank = 0;             ///< The inner size of the product; required.
  std::optional<double> alpha = {};  ///< Over `rank`, it scales the product. By default `rank`.
};

/// Low-rank adaptation: freezes the layer's kernel or table, and adds to it a product of two small
/// trainable factors, which starts at zero. It applies to `Dense`, `EinsumDense`, `Conv1D` to
/// `Conv3D` and the two embeddings, built or not.
///
/// As in Keras, `.keras` and `.weights.h5` files hold only the sum, and loading them sets both
/// factors to zero, where neither gets a gradient. To train on, call this again with the same
/// options: that merges the factors into the kernel and starts new ones.
void enable_lora(const Ref<Layer>& layer, const LoraOptions& options);

}  // namespace cornu
