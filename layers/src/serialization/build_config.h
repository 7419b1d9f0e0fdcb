#pragma once

#include "cornu/layers/layer.h"

namespace cornu::detail {

/// Keras's "build_config": the input shapes for which `layer` was built.
Config build_config_of(const Layer& layer);

/// Builds `layer` and its sublayers for the shapes in a "build_config", if that has any.
void build_from_config(Layer& layer, const Config& config);

/// Builds `layer` and its sublayers for a shape, or for a list or dictionary of shapes.
void build_from_shapes(Layer& layer, const Config& shapes);

}  // namespace cornu::detail
