#pragma once

#include "cornu/layers/registry.h"
#include "network/layer_graph.h"

namespace cornu::detail {

/// The "layers", "input_layers" and "output_layers" of Keras's config of a functional model.
Config graph_config(const LayerGraph& graph);

/// The inverse: a `Network`.
Ref<Layer> read_network(ConfigReader& config, const LayerOptions& common);

/// Keras counts the making of a nested functional model as its first call, but only where it lists
/// a model's inputs and outputs.
int first_listed_call(const Ref<Layer>& layer);

}  // namespace cornu::detail
