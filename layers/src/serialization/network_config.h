#pragma once

#include "cornu/layers/registry.h"

namespace cornu::detail {

/// The `LayerFactory` for Keras's functional models.
Ref<Layer> read_network(ConfigReader& config, const LayerOptions& common);

/// The `LayerFactory` for Keras's sequential models.
Ref<Layer> read_sequential(ConfigReader& config, const LayerOptions& common);

/// The number of a layer's first call in "input_layers" and "output_layers". There, and only there,
/// Keras counts the construction of a nested functional model as its call 0.
int first_listed_call(const Ref<Layer>& layer);

/// `common` without its `trainable` flag, for a model from a file. A frozen model would freeze all
/// its layers, but the file has a flag for each.
inline LayerOptions without_freezing(LayerOptions common) {
  common.trainable = true;
  return common;
}

}  // namespace cornu::detail
