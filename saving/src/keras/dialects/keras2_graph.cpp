#include <algorithm>
#include <map>

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

// Keras 2 writes a call as its first argument, in which each tensor is
// [layer, node, tensor, keyword arguments]. Keras 3 writes {"args": ..., "kwargs": ...}.

namespace cornu::detail::saving {
namespace {

bool is_constant(const Config& reference) { return reference[0] == Config("_CONSTANT_VALUE"); }

// Visits each reference to a layer, those among the keyword arguments too.
void for_each_use(Config& value, FunctionRef<void(Config&)> visit) {
  for_each_reference(value, [&](Config& reference) {
    if (!is_constant(reference)) visit(reference);
    if (reference.items().size() > 3) for_each_use(reference.items()[3], visit);
  });
}

void for_each_use_in_graph(Config& graph, FunctionRef<void(Config&)> visit) {
  for (Config& layer : entry(graph, "layers").items()) {
    for_each_use(entry(layer, "inbound_nodes"), visit);
  }
  for_each_use(entry(graph, "input_layers"), visit);
  for_each_use(entry(graph, "output_layers"), visit);
}

// Whether an inner model's calls count from 0 or 1 depends on how it was built. Every call that a
// file lists is used, so the lowest number is the first call's.
void renumber_nodes(Config& graph) {
  std::map<std::string, std::int64_t> first_nodes;
  for_each_use_in_graph(graph, [&](Config& reference) {
    std::string name = reference[0].string();
    std::ranges::replace(name, '/', '_');
    reference.items()[0] = name;
    const std::int64_t node = std::clamp<std::int64_t>(reference[1].integer(), 0, 1);
    std::int64_t& first = first_nodes.try_emplace(name, node).first->second;
    first = std::min(first, node);
  });
  std::map<std::string, std::string> classes;
  for (const Config& layer : graph["layers"].items()) {
    // Like a sequential model, that is a model to Keras 2 but counts as a layer here.
    classes[layer["name"].string()] = is_lowered_lambda(layer) ? "Sequential" : class_of(layer);
  }
  for_each_use_in_graph(graph, [&](Config& reference) {
    const std::string& name = reference[0].string();
    if (is_among(classes[name], "Functional Sequential") && reference[1].integer() > 0) {
      reference.items()[1] = reference[1].integer() - first_nodes[name];
    }
  });
  // Among the outputs, and only there, Keras 3 counts a functional model's calls from 1.
  for_each_reference(entry(graph, "output_layers"), [&](Config& reference) {
    if (classes[reference[0].string()] == "Functional" && reference[1].integer() < INT32_MAX) {
      reference.items()[1] = reference[1].integer() + 1;
    }
  });
}

Config upgrade_node(Config node, bool wraps_function) {
  Config keywords = Config::dict();
  for_each_reference(node, [&](Config& reference) {
    if (reference.items().size() > 3 && reference[3].is_dict()) keywords = reference[3];
    reference = is_constant(reference) ? reference[2] : tensor_argument(reference);
  });
  for_each_reference(keywords, [](Config& reference) { reference = tensor_argument(reference); });
  if (!wraps_function && node.is_list() && node.items().size() == 1) node = node[0];

  Config given = Config::dict();
  for (const auto& [key, value] : keywords.entries()) {
    if (!value.is_null() || key == "slice_spec") given.set(key, value);
  }
  return Config::dict({{"args", Config::list({node})}, {"kwargs", given}});
}

// A recurrent layer took its initial state as further inputs.
void separate_initial_state(Config& node) {
  Config& inputs = entry(node, "args").items()[0];
  if (!inputs.is_list() || inputs.items().size() < 2) return;
  const std::vector<Config> states(inputs.items().begin() + 1, inputs.items().end());
  entry(node, "kwargs").set("initial_state", Config::list(states));
  inputs = inputs[0];
}

// Keras 2 saved an attention layer's value and key as keywords, however they were passed. But the
// way of passing them decided the order of the layers, by which weights and slots are found. So
// this infers it from the file's order.
void restore_attention_call(Config& node, const Config& layers) {
  Config& keywords = entry(node, "kwargs");
  if (!keywords.contains("value") || !keywords.contains("key")) return;
  const auto place_of = [&](const char* argument) {
    const Config& source = keywords[argument]["config"]["keras_history"][0];
    return std::ranges::find(layers.items(), source, [](auto& layer) { return layer["name"]; });
  };
  if (place_of("key") < place_of("value")) return;
  for (const char* key : {"value", "key"})
    entry(node, "args").items().push_back(keywords.erase(key));
}

}  // namespace

void upgrade_graph(Config& graph) {
  renumber_nodes(graph);
  for (Config& layer : entry(graph, "layers").items()) {
    const std::string name = class_of(layer);
    const bool is_causal =
        name.ends_with("Attention") && entry(layer, "config").erase("causal") == Config(true);
    for (Config& node : entry(layer, "inbound_nodes").items()) {
      node = upgrade_node(node, wraps_function(layer));
      if (is_among(name, kRecurrentLayers)) separate_initial_state(node);
      if (name == "MultiHeadAttention") restore_attention_call(node, graph["layers"]);
      if (is_causal) entry(node, "kwargs").set("use_causal_mask", true);
    }
    if (wraps_function(layer) || is_among(name, "AddLoss AddMetric")) upgrade_operation(layer);
  }
}

}  // namespace cornu::detail::saving
