#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cornu/layers/layer.h"

// Keras's files find a weight by its layer's place in the network, and there are two ways to count.

namespace cornu::detail {

/// How a network sorts its layers: by falling distance from the outputs, which is counted in...
enum class LayerOrder : std::uint8_t {
  with_mask_ops,  ///< layers, ops and the ops that compute masks. `Layer::layers` has this order.
  plain,          ///< layers and ops alone.
};

/// `layer.layers()` in this order.
std::vector<Ref<Layer>> layers_of(const Layer& layer, LayerOrder order);

/// `layer.weights()`, with the layers of every network within it in this order.
std::vector<Variable> weights_of(const Layer& layer, LayerOrder order);

/// A view of the object graph under `layer`, whose networks number their layers in this order.
std::unique_ptr<const Trackable> object_graph_of(const Layer& layer, LayerOrder order);

}  // namespace cornu::detail
