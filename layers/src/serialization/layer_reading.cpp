// From Keras's config to a layer.

#include <map>

#include "adaptation/lora.h"
#include "core/layer_scope.h"
#include "core/layer_state.h"
#include "core/skip_initializers.h"
#include "cornu/layers/internal/loading.h"
#include "programs/recorded_layer.h"
#include "serialization/activation_layers.h"
#include "serialization/build_config.h"
#include "serialization/layer_registry.h"
#include "serialization/problems.h"
#include "serialization/shared_id.h"

namespace cornu {
namespace detail {
namespace {

LayerOptions take_common_options(ConfigReader& config) {
  LayerOptions common;
  common.name = config.take<std::optional<std::string>>("name").value_or("");
  common.trainable = config.take<std::optional<bool>>("trainable").value_or(true);
  // "string" is no policy, and is left to the layers that take strings.
  const Config& given = config.unread().get("dtype");
  const bool is_string =
      (given.is_dict() ? given.get("config").get("name") : given) == Config("string");
  const Config dtype = is_string ? Config() : config.take("dtype");
  if (const Config& mode = dtype.get("config").get("mode"); !mode.is_null()) {
    throw UnsupportedError("it is quantized to ", mode, ", which is not supported. In Keras, save ",
                           "the model before calling quantize().");
  }
  if (!dtype.is_null()) common.dtype = (dtype.is_dict() ? dtype["config"]["name"] : dtype).string();
  common.activity_regularizer = config.take<Regularizer>("activity_regularizer");
  config.expect("autocast", true);
  return common;
}

Ref<Layer> read_new_layer(const Config& config) {
  const Config& name = config.get("config").get("name");
  const std::string label = concat(without_package(config["class_name"].string()), " \"",
                                   name.is_string() ? name.string() : "", '"');
  try {
    if (config["class_name"].string() == RecordedLayer::kClassName)
      return RecordedLayer::read(config);
    const LayerClass entry = layer_class_for(config);
    return read_with_activation_layers(config, [&](Config options) {
      ConfigReader reader(std::move(options));
      const LayerOptions common = take_common_options(reader);
      Ref<Layer> layer = entry.read(reader, common);
      read_lora(reader, layer);
      reader.finish();
      if (!common.trainable) LayerState::of(*layer).set_own_trainable(false);
      return layer;
    });
  } catch (const ProblemList&) {
    throw;
  } catch (Error& error) {
    if (!std::string_view(error.what()).starts_with(label)) error.add_context(label);
    throw;
  }
}

/// Remembers the layers that one outermost `deserialize_layer` reads, to make each shared one once.
class DeserializationScope : public LayerScope {
 public:
  static constexpr Kind kKind = Kind::deserialization;

  DeserializationScope() : LayerScope(kKind) {}

  Ref<Layer> read(const Config& config) {
    const Config& id = config.get(kSharedId);
    const std::string key = config["class_name"].string() + config["config"].get("name").to_json();
    if (id.is_null()) return without_id_[key] = read_new_layer(config);
    Ref<Layer>& shared = by_id_[id.integer()];
    // Keras writes no id on a layer's first appearance if that is within a nested model.
    if (!shared && id.integer() > 0) shared = without_id_[key];
    if (!shared) shared = read_new_layer(config);
    return shared;
  }

 private:
  std::map<std::int64_t, Ref<Layer>> by_id_;
  std::map<std::string, Ref<Layer>> without_id_;  ///< By class and name.
};

}  // namespace

Ref<Layer> deserialize_uninitialized(const Config& config, std::int64_t max_elements) {
  SkipInitializers skip(max_elements);
  return deserialize_layer(config);
}

}  // namespace detail

Ref<Layer> deserialize_layer(const Config& config) {
  using detail::DeserializationScope;
  if (auto* outer = detail::LayerScope::innermost<DeserializationScope>())
    return outer->read(config);
  DeserializationScope scope;
  Ref<Layer> layer = scope.read(config);
  if (!layer->built()) detail::build_from_config(*layer, config.get("build_config"));
  return layer;
}

}  // namespace cornu
