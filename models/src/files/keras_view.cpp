#include "files/keras_view.h"

#include <algorithm>

#include "cornu/layers/internal/loading.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "cornu/saving/internal/model_file.h"

namespace cornu::detail::saving {
namespace {

// A layer's weights as a legacy file lists them: the trainable ones first. To Keras 3 a frozen
// model has none that are trainable, even if a part of it is unfrozen.
LayerWeights legacy_list(const Layer& layer, std::vector<Variable> weights, bool for_keras2) {
  if (for_keras2 || layer.trainable()) std::ranges::stable_partition(weights, &Variable::trainable);
  return {layer.name(), std::move(weights)};
}

// The weights of `layer`, in the order in which its `clone` has its own.
std::vector<Variable> weights_ordered_like(const Layer& clone, const Layer& layer) {
  if (dynamic_cast<const Network*>(&clone) == nullptr) return weights_of(layer, LayerOrder::plain);
  std::vector<Variable> weights;
  for (const Ref<Layer>& inner : layers_of(clone, LayerOrder::plain)) {
    if (inner->weights().empty()) continue;
    for (const Variable& weight : weights_ordered_like(*inner, *layer.get_layer(inner->name()))) {
      if (std::ranges::find(weights, weight) == weights.end()) weights.push_back(weight);
    }
  }
  return weights;
}

// Whether the names in the file agree with those of `network`'s layers under the matching
// `weights`. Only the layers for which `alternative` picks other arrays are compared.
bool names_agree(const SavedWeights& saved, const Layer& network,
                 const std::vector<Assignment>& weights,
                 const std::vector<Assignment>& alternative) {
  return std::ranges::all_of(network.layers(), [&](const Ref<Layer>& layer) {
    if (layer.as<Network>()) return names_agree(saved, *layer, weights, alternative);
    const std::vector<Variable> own = layer->weights();
    if (own.empty()) return true;
    const auto path_in = [&](const std::vector<Assignment>& assignments) {
      return std::ranges::find(assignments, own[0], &Assignment::variable)->source.path;
    };
    const std::string path = path_in(weights);
    return path == path_in(alternative) || std::ranges::any_of(saved.names, [&](const auto& entry) {
             return entry.second == layer->name() && path.starts_with(entry.first);
           });
  });
}

// Infers the order of the layers in a file that does not say which Keras wrote it.
LayerOrder likely_order(const SavedWeights& saved, const Layer& network) {
  using enum LayerOrder;
  if (weights_of(network, plain) == weights_of(network, with_mask_ops)) return plain;
  const auto matched = [&](LayerOrder order) {
    return try_matching(saved, variables_of(network, order, saved.before_keras3));
  };
  const auto newer = matched(plain);
  const auto older = matched(with_mask_ops);
  if (!newer || !older) return older ? with_mask_ops : plain;
  if (names_agree(saved, network, *newer, *older)) return plain;
  if (names_agree(saved, network, *older, *newer)) return with_mask_ops;
  warn(concat('"', saved.file, "\": Keras 3.0 to 3.15 number this model's layers otherwise than ",
              "other releases, and the file does not tell which wrote it. It was read as the ",
              "others'. Name the layers as they were named in Keras, or load a .keras file."));
  return plain;
}

}  // namespace

KerasOptimizerState::KerasOptimizerState(Optimizer& optimizer) : optimizer_(optimizer) {
  const std::vector<Tensor> values = optimizer.get_weights();
  for (TrackedVariable tracked : optimizer.tracked_variables()) {
    if (!tracked.in_keras_files) continue;
    tracked.variable = Variable(values.at(variables_.size()), {.name = tracked.variable.name()});
    variables_.push_back(std::move(tracked));
  }
  for (TrackedChild child : optimizer.tracked_children()) {
    auto* inner = dynamic_cast<Optimizer*>(child.object);
    if (inner == nullptr) continue;
    child.object = inner_states_.emplace_back(std::make_unique<KerasOptimizerState>(*inner)).get();
    children_.push_back(std::move(child));
  }
}

void KerasOptimizerState::commit() const {
  std::vector<Tensor> values;
  for (const TrackedVariable& tracked : variables_) values.push_back(tracked.variable);
  optimizer_.set_weights(values);
}

ModelVariables variables_of(const Layer& network, LayerOrder order, bool for_keras2) {
  ModelVariables model = {.network = object_graph_of(network, order)};
  for (const Ref<Layer>& layer : layers_of(network, order)) {
    model.layers.push_back(legacy_list(*layer, weights_of(*layer, order), for_keras2));
  }
  return model;
}

ModelVariables variables_like(const SavedWeights& saved, const Layer& network,
                              LayerMatching matching) {
  const LayerOrder order = !saved.counts_mask_ops   ? likely_order(saved, network)
                           : *saved.counts_mask_ops ? LayerOrder::with_mask_ops
                                                    : LayerOrder::plain;
  ModelVariables model = variables_of(network, order, saved.before_keras3);
  model.matching = matching;
  return model;
}

std::optional<std::vector<Assignment>> try_matching(const SavedWeights& saved,
                                                    const ModelVariables& model) {
  try {
    return match_weights(saved, model);
  } catch (const FileError&) {
    return std::nullopt;
  }
}

ModelVariables order_for_keras2(const Layer& network, Config& architecture) {
  const Config as_opened = with_keras2_calls(architecture);
  if (as_opened == architecture) return variables_of(network, LayerOrder::plain, true);
  const Ref<Layer> clone = deserialize_uninitialized(as_opened);  // Only its order counts.
  architecture = serialize_layer(*clone);
  ModelVariables model = {.network = object_graph_of(network, LayerOrder::plain)};
  for (const Ref<Layer>& layer : layers_of(*clone, LayerOrder::plain)) {
    if (layer->weights().empty()) continue;
    model.layers.push_back(
        legacy_list(*layer, weights_ordered_like(*layer, *network.get_layer(layer->name())), true));
  }
  return model;
}

Config describe_optimizer(const Ref<Optimizer>& optimizer) {
  try {
    return to_config(OptimizerSpec(optimizer));
  } catch (const UnsupportedError&) {
    return {};
  }
}

}  // namespace cornu::detail::saving
