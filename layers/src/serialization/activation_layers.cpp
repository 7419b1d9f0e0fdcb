#include "network/activation_layers.h"

#include "core/layer_state.h"
#include "cornu/layers/rnn.h"
#include "network/serialization.h"

namespace cornu::detail {
namespace {

constexpr const char* kKeys[] = {"activation", "recurrent_activation"};

/// A recurrent layer hands its activations to its cell.
LayerState& holder_in(const Layer& layer) {
  const auto* rnn = dynamic_cast<const RNN*>(&layer);
  return LayerState::of(rnn != nullptr ? *rnn->cell() : layer);
}

/// An id that neither Python nor `serialize_layer` gives.
std::int64_t fresh_id() { return INT64_MIN + static_cast<std::int64_t>(++LayerState::count); }

}  // namespace

Ref<Layer> read_with_activation_layers(const Config& serialized,
                                       FunctionRef<Ref<Layer>(Config options)> read) {
  Config options = serialized["config"];
  std::vector<HeldLayer> activations;
  for (const char* key : kKeys) {
    Config* activation = options.find(key);
    if (activation == nullptr || !activation->get("config").is_dict()) continue;
    // With an id, the option gets the same layer when it reads this config again.
    if (!activation->contains(kSharedId)) activation->set(kSharedId, fresh_id());
    activations.push_back({key, deserialize_layer(*activation)});
  }
  Ref<Layer> layer = read(std::move(options));
  for (HeldLayer& activation : activations) {
    LayerState::of(*activation.layer).is_held_activation = true;
    holder_in(*layer).children.push_back(std::move(activation));
    // A copy of the options would share the activation with the clone.
    LayerState::of(*layer).recipe.again = [serialized] { return deserialize_layer(serialized); };
  }
  return layer;
}

void write_activation_layers(const Layer& layer, Config& options) {
  for (const auto& [key, held] : holder_in(layer).children) {
    const LayerState& state = LayerState::of(*held);
    if (!state.is_held_activation || !options.contains(key)) continue;
    Config activation = serialize_layer(*held);
    // Keras 3 calls no activation before it loads the weights.
    if (state.build_inputs.is_tensor() && state.build_inputs.tensor().rank() > 0) {
      const Shape shape = state.build_inputs.tensor().shape().with(0, Shape::unknown);
      activation.set("build_config", Config::dict({{"input_shape", to_config(shape)}}));
    }
    options.set(key, std::move(activation));
  }
}

}  // namespace cornu::detail
