#include "core/layer_state.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "cornu/framework/internal/registry.h"

namespace cornu::detail {

Ref<Layer> LayerState::shared() const {
  if (std::shared_ptr<Layer> owner = self.lock()) return Ref<Layer>(std::move(owner));
  throw UsageError("only a layer from make<>() or add<>() can be part of a Network");
}

LayerOptions LayerState::clone_options() const {
  return {name, true, policy, activity_regularizer};
}

std::string LayerState::variable_scope() const {
  if (!path.empty()) return path;
  const std::string& outer = VariableScope::current();
  return outer.empty() ? name : concat(outer, '/', name);
}

void LayerState::require_unused_name(std::string_view part) const {
  if (part.empty()) throw ValueError("a weight or a layer within \"", name, "\" needs a name");
  const auto is_named = [&](const auto& entry) { return entry.name == part; };
  if (std::ranges::any_of(variables, is_named) || std::ranges::any_of(children, is_named)) {
    throw ValueError("\"", name, "\" already has a weight or a layer named \"", part,
                     "\". Give each its own name, and make them in the constructor or in build().");
  }
}

void LayerState::set_own_trainable(bool value) {
  trainable.set(value);
  for (const OwnedVariable& owned : variables) {
    if (owned.role == OwnedVariable::Role::trainable) owned.variable.set_trainable(value);
  }
}

std::vector<OwnedVariable> LayerState::keras_ordered_variables() const {
  using enum OwnedVariable::Role;
  std::vector<OwnedVariable> ordered;
  for (const OwnedVariable::Role role : {OwnedVariable::Role::trainable, fixed, state}) {
    for (const OwnedVariable& owned : variables) {
      if (owned.role == role) ordered.push_back(owned);
    }
  }
  return ordered;
}

void LayerState::for_each_layer(FunctionRef<void(LayerState&)> visit) {
  std::unordered_set<const LayerState*> seen;
  std::vector<LayerState*> waiting = {this};
  while (!waiting.empty()) {
    LayerState* state = waiting.back();
    waiting.pop_back();
    if (!seen.insert(state).second) continue;
    visit(*state);
    const std::vector<Ref<Layer>> held = state->layer.layers();
    for (auto next = held.rbegin(); next != held.rend(); ++next) waiting.push_back(&of(**next));
  }
}

bool LayerState::is_fully_built() {
  if (called) return true;
  return built && std::ranges::all_of(layer.layers(), [](const Ref<Layer>& held) {
           return of(*held).is_fully_built();
         });
}

std::vector<std::string> paths_by_class(const std::vector<Ref<Layer>>& layers,
                                        std::string_view list) {
  std::map<std::string, int> counts;
  std::vector<std::string> paths;
  for (const Ref<Layer>& layer : layers) {
    std::string type = layer->class_name();
    // Paths use the name of the Python class, which Keras exports under another name.
    if (type == "GroupQueryAttention") type = "GroupedQueryAttention";
    const std::string path = concat(list, '/', snake_case(without_package(type)));
    const int earlier = counts[path]++;
    paths.push_back(earlier == 0 ? path : concat(path, '_', earlier));
  }
  return paths;
}

}  // namespace cornu::detail
