#pragma once

#include <atomic>
#include <mutex>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/scope.h"
#include "cornu/layers/layer.h"

namespace cornu::detail {

/// A variable that a layer owns.
struct OwnedVariable {
  /// A trainable weight, another weight, or other state. Keras lists them in this order.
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

/// A layer's low-rank adaptation. Its two factors are among the layer's variables.
struct LoraState {
  TracedFlag enabled{false};
  std::int64_t rank = 0;
  double alpha = 0;
};

/// The private data of a `Layer`, open to the rest of this module.
struct LayerState {
  static LayerState& of(const Layer& layer) { return *layer.state_; }

  LayerState(Layer& owner, LayerTraits layer_traits)
      : layer(owner), traits(std::move(layer_traits)) {}

  /// A reference to the layer. Throws if it did not come from `make` or `add`.
  Ref<Layer> shared() const;
  /// The common options to construct a clone with. Its `trainable` flag is copied later.
  LayerOptions clone_options() const;
  /// The prefix for the names of the layer's new variables.
  std::string variable_scope() const;
  /// Throws if `part` is empty, or names one of the layer's variables or sublayers.
  void require_unused_name(std::string_view part) const;
  /// Freezes or unfreezes the layer and its own weights, but not its sublayers.
  void set_own_trainable(bool value);
  /// Its variables in Keras's order.
  std::vector<OwnedVariable> keras_ordered_variables() const;
  /// Calls `visit` for this layer and then, depth first and once each, for all that it holds.
  void for_each_layer(FunctionRef<void(LayerState&)> visit);
  /// Whether the layer and its sublayers have all their variables.
  bool is_fully_built();

  /// @name The layer's protected and private virtual functions
  /// @{
  void invoke_build(const Tree& inputs) { layer.build(inputs); }
  Tree invoke_call(const Tree& inputs) { return layer.call(inputs); }
  Tree compute_mask(const Tree& inputs, const Tree& mask) {
    return layer.compute_mask(inputs, mask);
  }
  Tree compute_output_spec(const Tree& inputs) { return layer.compute_output_spec(inputs); }
  Ref<Layer> clone_structure(Cloner& cloner) const { return layer.clone_structure(cloner); }
  /// @}

  static inline std::atomic<std::uint64_t> last_serial = 0;

  Layer& layer;
  const LayerTraits traits;
  const std::uint64_t serial = ++last_serial;  ///< Unique, and larger for a later layer.
  std::weak_ptr<Layer> self;                   ///< Empty unless it came from `make` or `add`.
  ConstructionInfo construction;
  /// If set, makes the layer's clones in place of `construction.reconstruct`.
  std::function<Ref<Layer>()> clone_factory;

  std::string name;
  bool has_default_name = false;
  std::string path;  ///< The variable scope in which it was built.
  TracedFlag trainable{true};
  DTypePolicy policy;
  Regularizer activity_regularizer;
  std::optional<InputSpec> input_spec;
  std::vector<OwnedVariable> variables;
  std::vector<HeldLayer> children;
  LoraState lora;

  bool is_op = false;               ///< Whether it wraps an op. `Network::layers` leaves those out.
  bool is_held_activation = false;  ///< Whether another layer holds it as its activation.
  bool is_made_in_layer = false;    ///< Whether another layer's code made it.
  /// Whether it has passed the check in tracking.h: another layer holds it, or none needs to.
  std::atomic<bool> is_tracked = false;

  /// Guards `build`, and the other things that only a first call does.
  std::recursive_mutex first_call;
  std::atomic<bool> built = false;
  std::atomic<bool> called = false;  ///< Whether `call` has run to its end, if only in a trace.
  Tree build_inputs;                 ///< Placeholders for the inputs that it was built for.
  CallOptions build_options;         ///< The other arguments of that call, with placeholders too.
  std::atomic<bool> has_pending_action = false;
  std::function<void()> pending_action;  ///< From `when_built`.
  std::atomic<bool> has_output_shapes = false;
  std::vector<Shape> output_shapes;  ///< Of the first call.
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

}  // namespace cornu::detail
