#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/call_rules.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/scope.h"
#include "cornu/layers/layer.h"

namespace cornu::detail {

/// A variable that a layer owns.
struct OwnedVariable {
  /// In the order in which Keras lists them.
  enum class Role : std::uint8_t { trainable, fixed, state };

  std::string name = {};
  Variable variable = {};
  Role role = Role::state;
  Regularizer regularizer = {};
};

/// A layer that another holds.
struct HeldLayer {
  std::string name;
  Ref<Layer> layer;
};

/// Everything that `Layer` keeps, and the steps of a call.
struct LayerState {
  static LayerState& of(const Layer& layer) { return *layer.state_; }

  LayerState(Layer& owner, LayerTraits layer_traits)
      : layer(owner), traits(std::move(layer_traits)) {}

  /// Shares the layer. Throws if it did not come from `make`.
  Ref<Layer> shared() const;
  /// The common options of a clone, which gets its `trainable` flag later.
  LayerOptions twin_options() const;
  /// The scope of the variables that it makes now.
  std::string variable_scope() const;
  /// Throws unless `part` can name a new variable or layer of this one.
  void claim_name(std::string_view part) const;
  /// Freezes or thaws the layer and its own weights.
  void set_own_trainable(bool value);
  /// Its variables in Keras's order.
  std::vector<OwnedVariable> keras_ordered_variables() const;
  /// Calls `visit` for this layer and then, depth first and once each, for all that it holds.
  void for_each_layer(FunctionRef<void(LayerState&)> visit);
  /// Whether a first call would make no more variables.
  bool is_complete();

  /// `Layer::operator()` under other rules than the defaults.
  Tree call(const Tree& inputs, const CallOptions& options, const CallRules& rules,
            const CallSite& site = {"", 0});
  /// In `build` or `call`: the rules of this call.
  const CallRules& call_rules() const;

  /// Builds the layer as a call with these arguments would, without making the call.
  void build_for(const Tree& inputs, const CallOptions& options = {});
  /// The same for the layers that it holds too, by tracing the call.
  void build_all_for(const Tree& inputs, const CallOptions& options = {});
  /// `Layer::compute_mask`, for those who are not its friends.
  Tree compute_mask(const Tree& inputs, const Tree& mask) {
    return layer.compute_mask(inputs, mask);
  }
  /// `Layer::make_again`, for those who are not its friends.
  Ref<Layer> make_again() const { return layer.make_again(); }

  Layer& layer;
  const LayerTraits traits;
  static inline std::atomic<std::uint64_t> count = 0;
  const std::uint64_t serial = ++count;
  LayerRecipe recipe;
  std::weak_ptr<Layer> self;
  std::string name;
  bool has_default_name = false;
  std::string path;  ///< The scope in which it was built.
  TracedFlag trainable{true};
  DTypePolicy policy;
  Regularizer activity_regularizer;
  std::vector<InputSpec> input_specs;
  std::vector<OwnedVariable> variables;
  std::vector<HeldLayer> children;
  bool is_held_activation = false;  ///< Whether another layer holds it as its activation.
  bool is_made_in_layer = false;    ///< Whether another layer's code made it.
  /// Whether it is known to be no stray: another layer holds it, or none needs to.
  std::atomic<bool> is_accounted_for = false;

  /// Held while the layer is built, and for the other things that only a first call does.
  std::recursive_mutex first_call;
  std::atomic<bool> built = false;
  std::atomic<bool> called = false;  ///< Whether `call` has run to its end, if only in a trace.
  std::atomic<bool> has_waiting_action = false;
  std::atomic<bool> has_output_shapes = false;
  std::function<void()> waiting_action;
  Tree build_inputs;  ///< Symbolic, like the tensors among `build_options`.
  CallOptions build_options;
  std::vector<Shape> output_shapes;

  class ActiveCall;
};

/// Keras's paths for a list of layers: "layers/dense", "layers/dense_1" and so on.
std::vector<std::string> paths_by_class(const std::vector<Ref<Layer>>& layers,
                                        std::string_view list = "layers");

/// The name under which `type` is registered, or else its C++ name without namespaces.
std::string layer_class_name(const std::type_info& type);

/// `name` without the package of a registered name: "Gate" for "my_package>Gate".
inline std::string_view without_package(std::string_view name) {
  return name.substr(name.rfind('>') + 1);
}

/// While `clone` runs on this thread, the one copy that it makes of `layer`; else `layer` itself.
Ref<Layer> twin_if_cloning(const Ref<Layer>& layer);

}  // namespace cornu::detail
