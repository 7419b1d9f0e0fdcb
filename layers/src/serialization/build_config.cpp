#include "serialization/build_config.h"

#include <algorithm>

#include "call/build.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/options.h"
#include "cornu/layers/rnn.h"

namespace cornu::detail {
namespace {

/// Placeholders for a shape, or for a list or dictionary of shapes.
Tree placeholders_for(const Config& shapes, DType dtype) {
  if (shapes.is_null()) return {};
  if (shapes.is_dict()) {
    std::vector<std::pair<std::string, Tree>> entries;
    for (const auto& [key, shape] : shapes.entries())
      entries.emplace_back(key, placeholders_for(shape, dtype));
    return Tree::dict(entries);
  }
  if (std::ranges::none_of(shapes.items(), &Config::is_list)) {
    Shape shape;
    from_config(shapes, shape);
    return placeholder({shape, dtype});
  }
  std::vector<Tree> items;
  for (const Config& shape : shapes.items()) items.push_back(placeholders_for(shape, dtype));
  return items;
}

Config shapes_config(const Tree& inputs) {
  if (inputs.is_tensor()) return to_config(inputs.tensor().shape());
  if (!inputs.is_list() && !inputs.is_dict()) return {};
  Config shapes = inputs.is_dict() ? Config::dict() : Config::list();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs.is_dict()) {
      shapes.set(inputs.keys()[i], shapes_config(inputs[i]));
    } else {
      shapes.items().push_back(shapes_config(inputs[i]));
    }
  }
  return shapes;
}

}  // namespace

Config build_config_of(const Layer& layer) {
  const LayerState& state = LayerState::of(layer);
  const std::vector<std::string>& names = state.traits.input_names;
  const Config shapes = shapes_config(state.build_inputs);
  // Keras builds a cell from the shape of its input alone, without those of the states.
  const bool is_cell =
      dynamic_cast<const RNNCell*>(&layer) != nullptr && state.build_inputs.is_list();
  if (names.empty()) return Config::dict({{"input_shape", is_cell ? shapes[0] : shapes}});
  Config named = Config::dict();
  for (std::size_t i = 0; i < std::min(names.size(), shapes.items().size()); ++i) {
    named.set(names[i] + "_shape", shapes[i]);
  }
  return Config::dict({{"shapes_dict", named}});
}

void build_from_config(Layer& layer, const Config& config) {
  Config shapes = config.get("input_shape");
  if (const Config* named = config.find("shapes_dict")) {
    shapes = Config::list();
    for (const std::string& name : LayerState::of(layer).traits.input_names) {
      if (const Config* shape = named->find(name + "_shape")) shapes.items().push_back(*shape);
    }
    if (shapes.items().empty()) return;
  }
  if (!shapes.is_null()) build_from_shapes(layer, shapes);
}

void build_from_shapes(Layer& layer, const Config& shapes) {
  build_with_sublayers(layer, placeholders_for(shapes, layer.dtype()));
}

}  // namespace cornu::detail
