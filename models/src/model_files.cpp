#include <algorithm>

#include "cornu/io/fork_guard.h"
#include "cornu/layers/internal/layer_order.h"
#include "cornu/layers/internal/loading.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "cornu/models/internal/origin.h"
#include "cornu/models/model.h"
#include "cornu/saving/internal/model_file.h"
#include "model_state.h"

namespace cornu {
namespace {

using detail::concat;
using detail::LayerOrder;
using namespace detail::saving;

// An optimizer's state in the form that Keras's files hold, which need not be that of its own
// variables. Changing it changes the optimizer only on `commit`.
class KerasOptimizerState : public Trackable {
 public:
  explicit KerasOptimizerState(Optimizer& optimizer) : optimizer_(optimizer) {
    const std::vector<Tensor> values = optimizer.get_weights();
    for (TrackedVariable tracked : optimizer.tracked_variables()) {
      if (!tracked.in_keras_files) continue;
      tracked.variable = Variable(values.at(variables_.size()), {.name = tracked.variable.name()});
      variables_.push_back(std::move(tracked));
    }
    for (TrackedChild child : optimizer.tracked_children()) {
      auto* inner = dynamic_cast<Optimizer*>(child.object);
      if (inner == nullptr) continue;
      child.object =
          inner_states_.emplace_back(std::make_unique<KerasOptimizerState>(*inner)).get();
      children_.push_back(std::move(child));
    }
  }

  std::vector<TrackedVariable> tracked_variables() const override { return variables_; }
  std::vector<TrackedChild> tracked_children() const override { return children_; }

  void commit() const {
    std::vector<Tensor> values;
    for (const TrackedVariable& tracked : variables_) values.push_back(tracked.variable);
    optimizer_.set_weights(values);
  }

 private:
  Optimizer& optimizer_;
  std::vector<TrackedVariable> variables_;
  std::vector<TrackedChild> children_;
  std::vector<std::unique_ptr<KerasOptimizerState>> inner_states_;
};

// The trainable weights come first. Keras 3 finds none in a frozen model, even in a thawed part.
LayerWeights legacy_list(const Layer& layer, std::vector<Variable> weights, bool for_keras2) {
  if (for_keras2 || layer.trainable()) std::ranges::stable_partition(weights, &Variable::trainable);
  return {layer.name(), std::move(weights)};
}

ModelVariables variables_of(const Layer& network, bool for_keras2 = false) {
  const LayerOrder order = for_keras2 ? LayerOrder::plain : LayerOrder::with_mask_ops;
  ModelVariables model = {.network = object_graph_of(network, order)};
  for (const Ref<Layer>& layer : layers_of(network, order)) {
    model.layers.push_back(legacy_list(*layer, weights_of(*layer, order), for_keras2));
  }
  return model;
}

// The weights of `layer`, in the order in which `twin` has its own.
std::vector<Variable> weights_ordered_like(const Layer& twin, const Layer& layer) {
  if (dynamic_cast<const Network*>(&twin) == nullptr) return weights_of(layer, LayerOrder::plain);
  std::vector<Variable> weights;
  for (const Ref<Layer>& inner : layers_of(twin, LayerOrder::plain)) {
    if (inner->weights().empty()) continue;
    for (const Variable& weight : weights_ordered_like(*inner, *layer.get_layer(inner->name()))) {
      if (std::ranges::find(weights, weight) == weights.end()) weights.push_back(weight);
    }
  }
  return weights;
}

// Puts the architecture and the variables in the order that Keras 2 will find for the layers.
ModelVariables order_for_keras2(const Layer& network, Config& architecture) {
  const Config as_opened = with_keras2_calls(architecture);
  if (as_opened == architecture) return variables_of(network, true);
  const detail::SkipInitializers only_the_order_counts;
  const Ref<Layer> twin = deserialize_layer(as_opened);
  architecture = serialize_layer(*twin);
  ModelVariables model = {.network = object_graph_of(network, LayerOrder::plain)};
  for (const Ref<Layer>& layer : layers_of(*twin, LayerOrder::plain)) {
    if (layer->weights().empty()) continue;
    model.layers.push_back(
        legacy_list(*layer, weights_ordered_like(*layer, *network.get_layer(layer->name())), true));
  }
  return model;
}

// Null for an optimizer that has no config, whose state can be saved all the same.
Config describe_optimizer(const Ref<Optimizer>& optimizer) {
  try {
    return to_config(OptimizerSpec(optimizer));
  } catch (const UnsupportedError&) {
    return {};
  }
}

ModelConfigs configs_of(const Model& model, ModelFormat format) {
  ModelConfigs configs = {.metadata = model.metadata()};
  if (format == ModelFormat::weights) return configs;
  configs.architecture = serialize_layer(*model.layer());
  configs.compile = model.get_compile_config();
  return configs;
}

void write(const Model& model, const std::string& path, ModelFormat format) {
  const io::ForkGuard no_fork;
  if (!model.layer()->built()) {
    throw UsageError('"', path, "\": the model has no weights to save yet. Call it on an input ",
                     "first, or fit it.");
  }
  ModelConfigs configs = configs_of(model, format);
  ModelVariables variables = format == ModelFormat::legacy_keras2
                                 ? order_for_keras2(*model.layer(), configs.architecture)
                                 : variables_of(*model.layer());
  variables.from_keras = detail::comes_from_keras(model);
  std::optional<KerasOptimizerState> state;
  if (const Ref<Optimizer>& optimizer = model.optimizer()) {
    variables.optimizer = &state.emplace(*optimizer);
    variables.optimizer_config = describe_optimizer(optimizer);
  }
  write_model_file(path, format, configs, variables);
}

// Changes nothing unless all the weights fit. Whether it can still fail after that depends on
// whether the arrays have been read.
void restore(const SavedWeights& saved, const Layer& layer, const Ref<Optimizer>& optimizer,
             LayerMatching matching) {
  ModelVariables variables = variables_of(layer, saved.before_keras3);
  const std::vector<Assignment> weights = match_weights(saved, variables, matching);
  assign_all(weights);
  if (!optimizer || saved.optimizer.empty()) return;

  if (optimizer->built() || has_slots(saved, optimizer->get_weights().size()))
    optimizer->build(layer.trainable_variables());
  const KerasOptimizerState state(*optimizer);
  variables.optimizer = &state;
  variables.optimizer_config = describe_optimizer(optimizer);
  const std::vector<Assignment> slots = match_optimizer(saved, variables, weights);
  if (slots.empty()) return;
  assign_all(slots);
  state.commit();
}

void restore_when_built(SavedWeights weights, const Model& model, LayerMatching matching) {
  const bool from_keras = weights.from_keras;
  const auto saved = std::make_shared<std::optional<SavedWeights>>(std::move(weights));
  model.layer()->when_built(
      [saved, matching, layer = model.layer().get(), optimizer = model.optimizer()] {
        restore(saved->value(), *layer, optimizer, matching);
        saved->reset();
      });
  if (saved->has_value()) saved->value().read_all();
  detail::ModelState::of(model).from_keras = from_keras;
}

// The weights in `file`, with the optimizer's state if `model` can use it.
SavedWeights take_weights(ModelFile& file, const Model& model) {
  if (!file.weights) {
    throw FileError('"', file.name, "\": expected weights, but it holds only an architecture.");
  }
  SavedWeights saved = std::move(*file.weights);
  const Ref<Optimizer>& optimizer = model.optimizer();
  const Config& saved_class = file.configs.compile.get("optimizer").get("class_name");
  const bool is_other = optimizer && !saved_class.is_null() &&
                        saved_class != describe_optimizer(optimizer).get("class_name");
  if (model.compiled() && (!optimizer || is_other) && has_slots(saved)) {
    warn(concat('"', file.name, "\": the optimizer's saved state was dropped, since ",
                optimizer ? "the model has another optimizer." : "cornu lacks that optimizer."));
  }
  if (!optimizer || is_other) saved.optimizer.clear();
  return saved;
}

UnsupportedError refusal(const ModelFile& file, UnsupportedError error) {
  for (const std::string& problem : file.problems) error.add_note("- " + problem);
  error.add_context(concat('"', file.name, '"'));
  return error;
}

// `weights` are those that the layers are about to get, if any.
Ref<Layer> make_layers(const ModelFile& file, const std::optional<SavedWeights>& weights) {
  if (file.configs.architecture.is_null()) {
    throw FileError('"', file.name, "\": it holds weights, but no model to put them in. Give the ",
                    "model's file or JSON, and this file as its weights (--weights); or write the ",
                    "model in C++ and call load_weights.");
  }
  // A model that is a little too large gets the message that says which weights do not fit.
  constexpr std::int64_t kSpareElements = 1 << 24;
  std::optional<detail::SkipInitializers> skip;
  if (weights) skip.emplace(weights->weight_count() + kSpareElements);
  try {
    const Ref<Layer> layer = deserialize_layer(file.configs.architecture);
    if (file.problems.empty()) return layer;
  } catch (const UnsupportedError& error) {
    throw refusal(file, error);
  } catch (Error& error) {
    if (file.problems.empty()) {  // Otherwise it may only be a consequence of those.
      error.add_context(concat('"', file.name, '"'));
      throw;
    }
  }
  throw refusal(file, UnsupportedError("it has layers that cornu cannot compute as Keras did:"));
}

Model assemble(ModelFile file, const LoadOptions& options) {
  std::optional<ModelFile> other_file;
  if (!options.weights.empty()) other_file = read_model_file(options.weights);
  ModelFile& weights_file = other_file ? *other_file : file;

  Model model(make_layers(file, weights_file.weights));
  file.configs.architecture = {};
  model.set_metadata(file.configs.metadata);
  if (options.compile && !file.configs.compile.is_null()) {
    model.compile_from_config(file.configs.compile);
  }
  if (other_file || file.weights) {
    restore_when_built(take_weights(weights_file, model), model, LayerMatching::by_name);
  } else {
    warn(concat('"', file.name, "\" holds no weights, so the model starts from random ones."));
  }
  return model;
}

}  // namespace

bool detail::comes_from_keras(const Model& model) { return ModelState::of(model).from_keras; }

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
  const io::ForkGuard no_fork;
  const ModelFormat format = format_for(path, options.keras_version);
  check_model_file(path, format, configs_of(*this, format));
}

void Model::load_weights(const std::string& path) {
  const io::ForkGuard no_fork;
  ModelFile file = read_model_file(path);
  SavedWeights saved = take_weights(file, *this);
  saved.read_all();
  restore_when_built(std::move(saved), *this, LayerMatching::by_position);
  if (!file.configs.metadata.is_null()) set_metadata(file.configs.metadata);
}

Model load_model(const std::string& path, const LoadOptions& options) {
  const io::ForkGuard no_fork;
  return assemble(read_model_file(path), options);
}

Model load_model(std::span<const std::byte> content, const LoadOptions& options) {
  const io::ForkGuard no_fork;
  return assemble(read_model_file("<memory>", content), options);
}

}  // namespace cornu
