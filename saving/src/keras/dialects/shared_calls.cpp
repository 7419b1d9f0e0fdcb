#include <map>

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

// A config counts a layer's calls within each model, but Keras 3 looks that number up among the
// calls in all models so far. So it cannot open a file in which two models share a layer, not even
// its own. Python's index -1 leads it to the latest call, and cornu reads that as the only one.

namespace cornu::detail::saving {
namespace {

void rewrite_graph(Config& graph) {
  std::map<std::string, std::string> classes;  // Of the shared layers that have one call here.
  for (const Config& layer : graph["layers"].items()) {
    if (layer.contains("shared_object_id") && layer["inbound_nodes"].items().size() == 1) {
      classes[layer["name"].string()] = class_of(layer);
    }
  }
  for (Config& layer : entry(graph, "layers").items()) {
    for_each_reference(entry(layer, "inbound_nodes"), [&](Config& reference) {
      if (classes.contains(reference[0].string())) reference.items()[1] = -1;
    });
  }
  for_each_reference(entry(graph, "output_layers"), [&](Config& reference) {
    const auto found = classes.find(reference[0].string());
    // Among the outputs, Keras subtracts 1 for a functional model.
    if (found != classes.end()) reference.items()[1] = found->second == "Functional" ? 0 : -1;
  });
}

}  // namespace

void refer_to_latest_shared_calls(Config& architecture) {
  for_each_object(architecture, [](Config& object) {
    if (class_of(object) == "Functional") rewrite_graph(entry(object, "config"));
  });
}

}  // namespace cornu::detail::saving
