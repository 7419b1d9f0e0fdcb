#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/layer_scope.h"
#include "core/layer_state.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/variable_body.h"

// C++ cannot list an object's members, so a layer tracks only what `add` and `add_weight` gave it.
// Any other weight would silently be neither trained nor saved. These checks refuse to use one.

namespace cornu::detail {

/// Lives while a layer's constructor, its `build` or an outermost `call` runs, and notes the layers
/// and variables that are used meanwhile.
class TrackingScope : public LayerScope {
 public:
  static constexpr Kind kKind = Kind::tracking;

  TrackingScope() : LayerScope(kKind) {}

  /// Whether this thread is running a layer's constructor, `build` or `call`.
  static bool is_active() { return innermost<TrackingScope>() != nullptr; }

  /// Runs the `call` of a layer. An outermost call then throws if it used an untracked weight. With
  /// `is_inferring_shapes` it allows layers from outside, since a `Network` may yet hold them.
  static Tree checked_call(LayerState& state, const Tree& inputs, bool is_inferring_shapes);

 private:
  /// A layer with weights that was called, and that no layer is known to hold. It is described and
  /// not referred to, since it may be destroyed before the check.
  struct UntrackedLayer {
    bool is_made_in_layer;
    std::string class_name;
    std::string path;
  };

  void note_call(LayerState& called);
  void mark_sublayers_tracked(LayerState& holder);
  void refuse_untracked_layers(LayerState& outermost, bool is_inferring_shapes);
  void refuse_untracked_variables() const;

  OwnerlessVariables variables_;
  bool is_call_ = false;
  std::map<std::uint64_t, UntrackedLayer> untracked_;  ///< By the layers' serials.
};

/// Throws if the step `name` of a network has an operand that comes from a variable. The network
/// would keep the operand's value as a constant.
void refuse_variable_operands(const Origin& step, std::string_view name);

}  // namespace cornu::detail
