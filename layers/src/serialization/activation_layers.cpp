#include "serialization/activation_layers.h"

#include "core/layer_state.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/rnn.h"
#include "serialization/shared_id.h"

namespace cornu::detail {
namespace {

constexpr const char* kActivationKeys[] = {"activation", "recurrent_activation"};

/// The layer that holds the activations of `layer`: itself, or a recurrent layer's cell.
LayerState& activation_holder(const Layer& layer) {
  const auto* rnn = dynamic_cast<const RNN*>(&layer);
  return LayerState::of(rnn != nullptr ? *rnn->cell() : layer);
}

/// An id that neither Python nor `serialize_layer` gives.
std::int64_t unused_shared_id() {
  return INT64_MIN + static_cast<std::int64_t>(++LayerState::last_serial);
}

}  // namespace

Ref<Layer> read_with_activation_layers(const Config& serialized,
                                       FunctionRef<Ref<Layer>(Config options)> read) {
  Config options = serialized["config"];
  std::vector<HeldLayer> activations;
  for (const char* key : kActivationKeys) {
    Config* activation = options.find(key);
    if (activation == nullptr || !activation->get("config").is_dict()) continue;
    // `read` deserializes this config again for the option. With an id, it gets the same layer.
    if (!activation->contains(kSharedId)) activation->set(kSharedId, unused_shared_id());
    activations.push_back({key, deserialize_layer(*activation)});
  }
  Ref<Layer> layer = read(std::move(options));
  for (HeldLayer& activation : activations) {
    LayerState::of(*activation.layer).is_held_activation = true;
    activation_holder(*layer).children.push_back(std::move(activation));
    // A clone made from a copy of the options would share the activation and its weights.
    LayerState::of(*layer).clone_factory = [serialized] { return deserialize_layer(serialized); };
  }
  return layer;
}

void write_activation_layers(const Layer& layer, Config& options) {
  for (const auto& [key, held] : activation_holder(layer).children) {
    const LayerState& state = LayerState::of(*held);
    if (!state.is_held_activation || !options.contains(key)) continue;
    Config activation = serialize_layer(*held);
    // Keras 3 loads weights before it calls the activation, so that must be built from its config.
    if (state.build_inputs.is_tensor() && state.build_inputs.tensor().rank() > 0) {
      const Shape shape = state.build_inputs.tensor().shape().with(0, Shape::unknown);
      activation.set("build_config", Config::dict({{"input_shape", to_config(shape)}}));
    }
    options.set(key, std::move(activation));
  }
}

}  // namespace cornu::detail
