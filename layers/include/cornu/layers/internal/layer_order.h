#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cornu/layers/layer.h"

// Keras's files identify a weight by its layer's position in the network, and releases of Keras
// sort the layers in two ways.

namespace cornu::detail {

/// What counts toward a layer's distance from the outputs. The farthest layer comes first.
enum class LayerOrder : std::uint8_t {
  with_mask_ops,  ///< Layers, ops, and the mask ops of Keras 3.0 to 3.15, as in `layers()`.
  plain,          ///< Only layers and ops.
};

/// `layer.layers()` in this order.
std::vector<Ref<Layer>> layers_of(const Layer& layer, LayerOrder order);

/// `layer.weights()`, with the layers of every network within it in this order.
std::vector<Variable> weights_of(const Layer& layer, LayerOrder order);

/// A view of the object graph under `layer`, whose networks number their layers in this order.
/// As in Keras's files it has no LoRA factors. For writing, `merges_lora` gives copies of the
/// adapted weights with the factors' product added.
std::unique_ptr<const Trackable> object_graph_of(const Layer& layer, LayerOrder order,
                                                 bool merges_lora = false);

/// Sets all LoRA factors under `layer` to zero, for weights that come with their product added.
void clear_lora_factors(const Layer& layer);

}  // namespace cornu::detail
