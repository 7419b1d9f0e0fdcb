#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/layer_state.h"
#include "core/override.h"
#include "core/trees.h"
#include "cornu/framework/internal/variable_body.h"

namespace cornu {
namespace detail {
namespace {

/// One run of `clone`. A layer that is reached along several paths gets one twin.
class Cloning {
 public:
  Ref<Layer> twin_of(const Layer& layer) {
    if (const auto found = twins_.find(&layer); found != twins_.end()) return found->second;
    return twins_[&layer] = LayerState::of(layer).make_again();
  }

  /// Whether `layer` was made during this run, and so needs no twin.
  bool is_new(const Layer& layer) const { return LayerState::of(layer).serial > start_; }

  /// Builds `twin` as far as `original` is built, and gives it the same names, flags and values.
  void copy(LayerState& original, LayerState& twin) {
    if (!copied_.insert(&twin).second) return;
    twin.name = original.name;
    if (original.built && !twin.built) {
      const std::size_t parent = original.path.rfind('/');
      const VariableScope scope =
          VariableScope::at(parent == std::string::npos ? "" : original.path.substr(0, parent));
      twin.build_for(original.build_inputs, original.build_options);
    }
    const std::vector<Ref<Layer>> held = original.layer.layers();
    const std::vector<Ref<Layer>> twins = twin.layer.layers();
    if (held.size() != twins.size()) {
      throw UsageError("cannot clone \"", original.name,
                       "\": add its layers in the constructor or in build(), and not in call()");
    }
    for (std::size_t i = 0; i < held.size(); ++i) {
      copy(LayerState::of(*held[i]), LayerState::of(*twins[i]));
    }
    copy_variables(original, twin);
    twin.trainable.set(original.trainable.peek());
    twin.called = original.called.load();
  }

  static thread_local inline Cloning* current = nullptr;

 private:
  static void copy_variables(const LayerState& original, LayerState& twin) {
    for (const OwnedVariable& owned : original.variables) {
      const auto match = std::ranges::find(twin.variables, owned.name, &OwnedVariable::name);
      Variable variable;
      if (match != twin.variables.end()) {
        variable = match->variable;
      } else {  // It was added from outside the layer.
        const VariableBody& body = VariableBody::of(owned.variable);
        variable = twin.layer.add_weight(owned.name, owned.variable.shape(),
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

  const std::uint64_t start_ = LayerState::count;
  std::unordered_map<const Layer*, Ref<Layer>> twins_;
  std::unordered_set<const LayerState*> copied_;
};

}  // namespace

Ref<Layer> twin_if_cloning(const Ref<Layer>& layer) {
  Cloning* cloning = Cloning::current;
  return cloning == nullptr || cloning->is_new(*layer) ? layer : cloning->twin_of(*layer);
}

}  // namespace detail

Ref<Layer> Layer::make_again() const {
  const detail::LayerPreset preset(state_->twin_options());
  if (state_->recipe.again) return state_->recipe.again();
  throw UsageError("cannot clone \"", name(),
                   "\": make it with make<>() or add<>(), from arguments that can be copied");
}

Ref<Layer> Layer::clone() const {
  if (state_->has_waiting_action) {
    throw UsageError("cannot clone \"", name(), "\" while loaded weights wait for its first call");
  }
  const detail::Frame outside;
  const detail::Override<std::optional<DType>> uncast(detail::TraceContext::current().autocast, {});
  detail::Cloning cloning;
  const detail::Override entered(detail::Cloning::current, &cloning);
  Ref<Layer> twin = cloning.twin_of(*this);
  cloning.copy(*state_, detail::LayerState::of(*twin));
  detail::LayerState::of(*twin).has_default_name = state_->has_default_name;
  return twin;
}

}  // namespace cornu
