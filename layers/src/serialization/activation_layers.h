#pragma once

#include "cornu/layers/layer.h"

// In a config, a layer may stand for an activation. Since it can have weights, as PReLU does, the
// layer whose activation it is holds it as a child. So does Keras, under the name of the option.

namespace cornu::detail {

/// The layer that `read` makes from the options in `serialized`, holding those of its activations
/// that are layers. For use within `deserialize_layer`.
Ref<Layer> read_with_activation_layers(const Config& serialized,
                                       FunctionRef<Ref<Layer>(Config options)> read);

/// Brings those activations up to date in the options of `layer`.
void write_activation_layers(const Layer& layer, Config& options);

}  // namespace cornu::detail
