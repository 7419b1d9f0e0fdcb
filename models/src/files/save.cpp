#include "cornu/base/fork_guard.h"
#include "cornu/layers/internal/explicit_calls.h"
#include "cornu/layers/registry.h"
#include "cornu/models/internal/origin.h"
#include "cornu/saving/internal/deferred_state.h"
#include "cornu/saving/internal/model_file.h"
#include "files/keras_view.h"
#include "model_state.h"

namespace cornu {
namespace {

using namespace detail::saving;

ModelConfigs configs_of(const Model& model, ModelFormat format) {
  ModelConfigs configs = {.metadata = model.metadata()};
  if (format == ModelFormat::weights) return configs;
  configs.architecture = serialize_layer(*model.layer());
  configs.compile = model.get_compile_config();
  if (format != ModelFormat::legacy_keras2) {
    auto [architecture, is_complete] = detail::make_calls_explicit(
        *model.layer(), layers_with_incompatible_rules(configs.architecture));
    configs.with_explicit_calls = std::move(architecture);
    configs.masks_are_explicit = is_complete;
  }
  return configs;
}

// Throws if loaded values are still deferred for `layer` or one within it, since the file would
// lack them.
void require_loaded_weights(const Layer& layer, const std::string& path) {
  detail::require_state(layer);
  if (!layer.built() && detail::has_deferred_values(layer)) {
    throw UsageError('"', path, "\": a checkpoint's values still wait for the layer \"",
                     layer.name(), "\", and this file would lack them. Call that layer first, or ",
                     "save a checkpoint.");
  }
  for (const Ref<Layer>& inner : layer.layers()) require_loaded_weights(*inner, path);
}

void require_optimizer_state(const Model& model) {
  if (model.optimizer()) return detail::require_state(*model.optimizer());
  const std::optional<detail::Compilation>& compilation = detail::ModelState::of(model).compilation;
  if (compilation && compilation->unused_state) std::rethrow_exception(compilation->unused_state);
}

void write(const Model& model, const std::string& path, ModelFormat format) {
  const base::ForkGuard no_fork;
  if (!model.layer()->built()) {
    throw UsageError('"', path, "\": the model has no weights to save yet. Call it on an input ",
                     "first, or fit it.");
  }
  require_loaded_weights(*model.layer(), path);
  require_optimizer_state(model);
  ModelConfigs configs = configs_of(model, format);
  ModelVariables variables =
      format == ModelFormat::legacy_keras2
          ? order_for_keras2(*model.layer(), configs.architecture)
          : variables_of(*model.layer(), detail::LayerOrder::plain, /*for_keras2=*/false);
  variables.network =
      object_graph_of(*model.layer(), detail::LayerOrder::plain, /*merges_lora=*/true);
  variables.from_keras = detail::comes_from_keras(model);
  std::optional<KerasOptimizerState> state;
  if (const Ref<Optimizer>& optimizer = model.optimizer()) {
    // A file has slots for all trainable weights or none, so those unfrozen since the last step get
    // theirs now. Slots that a checkpoint has restored get their values as they are made.
    if (optimizer->built() || detail::has_deferred_values(*optimizer))
      optimizer->build(model.layer()->trainable_variables());
    variables.optimizer = &state.emplace(*optimizer);
    variables.optimizer_config = describe_optimizer(optimizer);
  }
  write_model_file(path, format, configs, variables);
}

}  // namespace

void Model::save(const std::string& path, const SaveOptions& options) const {
  write(*this, path, format_for(path, options.keras_version));
}

void Model::save_weights(const std::string& path) const {
  if (!path.ends_with(".weights.h5")) {
    throw ValueError('"', path, "\": the name of a weights file must end in .weights.h5.");
  }
  write(*this, path, ModelFormat::weights);
}

void Model::check_save(const std::string& path, const SaveOptions& options) const {
  const base::ForkGuard no_fork;
  const ModelFormat format = format_for(path, options.keras_version);
  require_optimizer_state(*this);
  check_model_file(path, format, configs_of(*this, format));
}

}  // namespace cornu
