#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/layer_state.h"
#include "core/override.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/variable_body.h"

// C++ cannot list an object's members, so a layer holds only what `add` and `add_weight` gave it.
// Any other weight that it computes with is a stray, which would be neither trained nor saved.

namespace cornu::detail {

/// Stands while this thread runs a layer's constructor, its `build`, or an outermost `call`.
class LayerCode {
 public:
  LayerCode() : entered_(innermost, this) {}

  /// Whether one stands now.
  static bool is_running() { return innermost != nullptr; }

  /// Runs `call`, which is that of `state`'s layer. An outermost call then throws if it has met a
  /// stray. One that only `finds_shapes` lets those pass that a `Network` may yet come to hold.
  static Tree call_checked(LayerState& state, bool finds_shapes, FunctionRef<Tree()> call);

 private:
  /// A layer with weights that was called, and is not known to be held. It may be gone by now.
  struct Suspect {
    bool is_made_in_layer;
    std::string class_name;
    std::string path;
  };

  void note(LayerState& called);
  void account_for_parts(LayerState& holder);
  void refuse_stray_layers(LayerState& outermost, bool finds_shapes);
  void refuse_stray_variables() const;

  static thread_local inline LayerCode* innermost = nullptr;

  const Override<LayerCode*> entered_;
  OwnerlessVariables variables_;
  bool is_call_ = false;
  std::map<std::uint64_t, Suspect> suspects_;  ///< By their serials.
};

/// Throws if a network's step, named `name`, would keep the value of a variable as a constant.
void refuse_variable_operands(const Origin& step, std::string_view name);

}  // namespace cornu::detail
