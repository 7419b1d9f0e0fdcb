// From a layer to Keras's config.

#include <map>

#include "adaptation/lora.h"
#include "core/layer_scope.h"
#include "core/layer_state.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/layers/network.h"
#include "programs/recorded_layer.h"
#include "serialization/activation_layers.h"
#include "serialization/build_config.h"
#include "serialization/layer_registry.h"
#include "serialization/problems.h"
#include "serialization/shared_id.h"

namespace cornu {
namespace detail {
namespace {

/// Finds the shared layers among all that one outermost `serialize_layer` writes.
class SerializationScope : public LayerScope {
 public:
  static constexpr Kind kKind = Kind::serialization;

  SerializationScope() : LayerScope(kKind) {}

  /// Counts one more appearance of `layer`, and returns its shared id.
  std::int64_t id_for(const Layer& layer) {
    const auto [place, is_new] = indices_.emplace(&layer, std::ssize(counts_));
    if (is_new) counts_.push_back(0);
    ++counts_[place->second];
    return -1 - place->second;
  }

  /// Removes from `config` the ids of the layers that appeared only once.
  void drop_unshared_ids(Config& config) const {
    if (config.is_list()) {
      for (Config& item : config.items()) drop_unshared_ids(item);
    }
    if (!config.is_dict()) return;
    if (const Config* id = config.find(kSharedId); id != nullptr && id->is_number()) {
      const std::int64_t index = -1 - id->integer();
      if (index >= 0 && index < std::ssize(counts_) && counts_[index] == 1) config.erase(kSharedId);
    }
    for (const auto& entry : config.entries()) drop_unshared_ids(*config.find(entry.first));
  }

 private:
  std::map<const Layer*, std::int64_t> indices_;
  std::vector<int> counts_;  ///< By index.
};

Config policy_config(const DTypePolicy& policy) {
  return keras_object("keras", "DTypePolicy", Config::dict({{"name", to_string(policy)}}));
}

Config write_layer(const Layer& layer, SerializationScope& scope) {
  if (dynamic_cast<const RecordedLayer*>(&layer) != nullptr) {
    return keras_object("cornu", RecordedLayer::kClassName, layer.get_config())
        .set(kSharedId, scope.id_for(layer));
  }
  const std::string label = concat(layer.class_name(), " \"", layer.name(), '"');
  const std::optional<LayerClass> entry = find_layer_class(typeid(layer));
  if (!entry) {
    throw UnsupportedError(label, ": a file can hold only registered classes. Call register_layer<",
                           layer.class_name(), ">(\"", layer.class_name(),
                           "\") first, or save the weights alone with save_weights().");
  }
  if (entry->reads_only_options && !LayerState::of(layer).construction.has_only_options) {
    throw UnsupportedError(label, ": a file would lose the arguments that it was made with. Make ",
                           "them its Options, or give register_layer a function that reads them.");
  }
  try {
    Config config = keras_object(entry->module, without_package(entry->name), layer.get_config());
    if (entry->module.empty()) config.set("module", nullptr);
    if (entry->module.empty() || entry->name == "Functional")
      config.set("registered_name", entry->name);
    // Keras 3.16 builds a sequential model only if it has a "build_config".
    if (const Config* shape = config["config"].find("build_input_shape")) {
      config.set("build_config", Config::dict({{"input_shape", *shape}}));
    }
    return config.set(kSharedId, scope.id_for(layer));
  } catch (const ProblemList&) {
    throw;
  } catch (Error& error) {
    error.add_context(label);
    throw;
  }
}

}  // namespace
}  // namespace detail

Config Layer::get_config() const {
  Config config = Config::dict({{"name", name()},
                                {"trainable", trainable()},
                                {"dtype", detail::policy_config(dtype_policy())}});
  if (state_->activity_regularizer) {
    config.set("activity_regularizer", state_->activity_regularizer.get_config());
  }
  const auto entry = detail::find_layer_class(typeid(*this));
  if (entry) config.update(entry->options(*this));
  detail::write_lora(*this, config);
  detail::write_activation_layers(*this, config);
  return config;
}

Config serialize_layer(const Layer& layer) {
  using detail::SerializationScope;
  if (auto* outer = detail::LayerScope::innermost<SerializationScope>()) {
    return detail::write_layer(layer, *outer);
  }
  SerializationScope scope;
  Config config = detail::write_layer(layer, scope);
  scope.drop_unshared_ids(config);
  // Only the outermost layer needs shapes, since its call builds the others. A network has its own.
  const bool has_shapes = !detail::LayerState::of(layer).build_inputs.is_none();
  if (has_shapes && dynamic_cast<const Network*>(&layer) == nullptr) {
    config.set("build_config", detail::build_config_of(layer));
  }
  // Tells loading that every option is explicit, so that it applies no Keras release's rules.
  return config.set("written_by", "cornu");
}

}  // namespace cornu
