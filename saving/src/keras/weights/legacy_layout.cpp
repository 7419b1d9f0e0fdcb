#include <algorithm>
#include <set>

#include "keras/weights/layouts.h"

namespace cornu::detail::saving {
namespace {

void match_list(const std::string& owner, const std::vector<Variable>& weights,
                const SavedLayer& saved, WeightMatches& matches) {
  const std::vector<SavedArray> arrays = convert_legacy_arrays(saved.arrays, weights);
  if (arrays.size() != weights.size()) {
    matches.add_problem(concat(owner, " has ", weights.size(), " weights, but \"", saved.name,
                               "\" in the file has ", arrays.size()));
    return;
  }
  for (std::size_t i = 0; i < weights.size(); ++i) matches.add(weights[i], arrays[i]);
}

template <typename Layers>
std::string names_of(const Layers& layers) {
  constexpr std::size_t kShown = 8;
  std::string names;
  for (std::size_t i = 0; i < std::min(layers.size(), kShown); ++i) {
    names += (i == 0 ? "" : ", ") + layers[i].name;
  }
  return "(" + names + (layers.size() > kShown ? ", ...)" : ")");
}

// The saved layer for each of `layers`, of which there are as many.
std::vector<const SavedLayer*> counterparts(const std::vector<LayerWeights>& layers,
                                            const std::vector<SavedLayer>& saved,
                                            LayerMatching matching) {
  std::vector<const SavedLayer*> in_order;
  std::map<std::string, const SavedLayer*> by_name;
  for (const SavedLayer& layer : saved) {
    in_order.push_back(&layer);
    by_name[layer.name] = &layer;
  }
  if (matching == LayerMatching::by_position) return in_order;
  std::vector<const SavedLayer*> named_alike;
  for (const LayerWeights& layer : layers) {
    const auto found = by_name.extract(layer.name);
    if (found.empty()) return in_order;
    named_alike.push_back(found.mapped());
  }
  return named_alike;
}

void refuse_theano_kernels(const SavedWeights& saved) {
  for (const SavedLayer& layer : saved.layers) {
    if (std::ranges::any_of(layer.arrays,
                            [](auto& array) { return array.spec.shape.rank() > 2; })) {
      throw UnsupportedError(
          '"', saved.file, "\": the layer \"", layer.name,
          "\" was trained with Theano, whose convolutions flip their kernels and pad differently. "
          "Load the file in Keras 2.2 on TensorFlow, and save it again.");
    }
  }
}

}  // namespace

void match_by_layer(const SavedWeights& saved, const ModelVariables& model,
                    WeightMatches& matches) {
  if (saved.from_theano) refuse_theano_kernels(saved);
  std::vector<LayerWeights> layers = model.layers;
  std::erase_if(layers, [](const LayerWeights& layer) { return layer.weights.empty(); });
  if (layers.size() != saved.layers.size()) {
    matches.add_problem(concat("the model has ", layers.size(), " layers with weights ",
                               names_of(layers), ", but the file has ", saved.layers.size(), ' ',
                               names_of(saved.layers)));
    return;
  }
  const std::vector<const SavedLayer*> sources = counterparts(layers, saved.layers, model.matching);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    match_list(concat("the layer \"", layers[i].name, '"'), layers[i].weights, *sources[i],
               matches);
  }
  match_list("the model itself", own_variables(*model.network),
             {"top_level_model_weights", saved.top_level}, matches);
}

void write_weight_list(io::Hdf5Writer& file, const std::string& group,
                       const std::vector<Variable>& variables) {
  file.add_group(group);
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Variable& variable : variables) {
    // Only the order counts. Flat names cannot clash with the groups that slashes would make.
    std::string name = variable.name();
    std::ranges::replace(name, '/', '_');
    while (!taken.insert(name).second) name += concat('_', names.size());
    write_variable(file, concat(group, '/', name), variable);
    names.push_back(std::move(name));
  }
  file.set_strings(group, "weight_names", names);
}

void write_by_layer(io::Hdf5Writer& file, const std::string& group, const ModelVariables& model) {
  std::vector<std::string> names;
  for (const LayerWeights& layer : model.layers) {
    write_weight_list(file, concat(group, '/', layer.name), layer.weights);
    names.push_back(layer.name);
  }
  write_weight_list(file, group + "/top_level_model_weights", own_variables(*model.network));
  file.set_strings(group, "layer_names", names);
}

}  // namespace cornu::detail::saving
