#include "core/clone.h"

#include <algorithm>

#include "call/build.h"
#include "core/override.h"
#include "cornu/framework/internal/variable_body.h"

namespace cornu {
namespace detail {
namespace {

void copy_variables(const LayerState& original, LayerState& clone) {
  for (const OwnedVariable& owned : original.variables) {
    const auto match = std::ranges::find(clone.variables, owned.name, &OwnedVariable::name);
    Variable variable;
    if (match != clone.variables.end()) {
      variable = match->variable;
    } else {  // Code outside the layer added it, so the constructor and `build` did not.
      const VariableBody& body = VariableBody::of(owned.variable);
      variable = clone.layer.add_weight(owned.name, owned.variable.shape(),
                                        {.initializer = "zeros",
                                         .dtype = owned.variable.dtype(),
                                         .trainable = owned.role == OwnedVariable::Role::trainable,
                                         .autocast = body.autocast,
                                         .regularizer = owned.regularizer});
      VariableBody::of(variable).constraint = body.constraint;
    }
    variable.assign(owned.variable);
    variable.set_trainable(owned.variable.trainable());
  }
}

}  // namespace

Ref<Layer> Cloner::clone_of(const Ref<Layer>& layer) {
  const LayerState& state = LayerState::of(*layer);
  if (state.serial > last_old_serial_) return layer;
  if (const auto found = clones_.find(layer.get()); found != clones_.end()) return found->second;
  return clones_[layer.get()] = state.clone_structure(*this);
}

void Cloner::copy_state(LayerState& original, LayerState& clone) {
  if (!copied_.insert(&clone).second) return;
  clone.name = original.name;
  if (original.built && !clone.built) {
    const std::size_t parent = original.path.rfind('/');
    const VariableScope scope =
        VariableScope::at(parent == std::string::npos ? "" : original.path.substr(0, parent));
    build_layer(clone.layer, original.build_inputs, original.build_options);
  }
  const std::vector<Ref<Layer>> held = original.layer.layers();
  const std::vector<Ref<Layer>> clones = clone.layer.layers();
  if (held.size() != clones.size()) {
    throw UsageError("cannot clone \"", original.name,
                     "\": add its layers in the constructor or in build(), and not in call()");
  }
  for (std::size_t i = 0; i < held.size(); ++i) {
    copy_state(LayerState::of(*held[i]), LayerState::of(*clones[i]));
  }
  copy_variables(original, clone);
  clone.lora = {TracedFlag(original.lora.enabled.peek()), original.lora.rank, original.lora.alpha};
  clone.trainable.set(original.trainable.peek());
  clone.called = original.called.load();
}

}  // namespace detail

Ref<Layer> Layer::clone_structure(detail::Cloner& /*cloner*/) const {
  if (state_->clone_factory) return state_->clone_factory();
  const detail::ConstructionInfo& info = state_->construction;
  if (!info.reconstruct) {
    throw UsageError("cannot clone \"", name(),
                     "\": make it with make<>() or add<>(), from arguments that can be copied");
  }
  return Ref<Layer>(detail::construct_layer(info, state_->clone_options(), info.reconstruct));
}

Ref<Layer> Layer::clone() const {
  if (state_->has_pending_action) {
    throw UsageError("cannot clone \"", name(), "\" while loaded weights wait for its first call");
  }
  const detail::Frame outside;
  const detail::Override no_autocast(detail::TraceContext::current().autocast, std::nullopt);
  detail::Cloner cloner;
  Ref<Layer> result = clone_structure(cloner);
  cloner.copy_state(*state_, detail::LayerState::of(*result));
  detail::LayerState::of(*result).has_default_name = state_->has_default_name;
  return result;
}

}  // namespace cornu
