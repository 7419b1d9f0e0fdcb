#pragma once

#include "cornu/layers/layer.h"

// In a config, an activation may be a layer, and may have weights as PReLU does. As in Keras, the
// layer that uses it then holds it as a sublayer, under the name of the option.

namespace cornu::detail {

/// Has `read` make a layer from the options in `serialized`, and adds to it as sublayers those of
/// its activations that are layers. Call it only within `deserialize_layer`.
Ref<Layer> read_with_activation_layers(const Config& serialized,
                                       FunctionRef<Ref<Layer>(Config options)> read);

/// Writes the current configs of those sublayers of `layer` into its `options`.
void write_activation_layers(const Layer& layer, Config& options);

}  // namespace cornu::detail
