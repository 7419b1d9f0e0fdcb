#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "call/call_rules.h"
#include "core/layer_scope.h"
#include "core/layer_state.h"
#include "core/override.h"

namespace cornu::detail {

/// A call of a layer that is in progress. While it lives, the layer's variable scope, training flag
/// and compute dtype are in force, and the layer's code can ask for its keyword arguments.
class CallContext : public LayerScope {
 public:
  static constexpr Kind kKind = Kind::call;

  /// `call_options` must outlive this.
  CallContext(Layer& layer, const CallOptions& call_options, const CallRules& call_rules = {});

  /// The innermost call of `layer` on this thread. Throws a `UsageError` that names `function` if
  /// there is none.
  static CallContext& of(const Layer& layer, std::string_view function);

  /// The keyword argument `name`; nothing if it was not given.
  const Tree& argument(std::string_view name) const;

  LayerState& state;           ///< Of the layer that is called.
  const CallOptions* options;  ///< With traced tensors while shapes are inferred.
  const CallRules rules;
  CallContext* const outer;  ///< The call that made this one; null for the outermost.
  bool is_inferring_shapes;  ///< Whether this call or an outer one is traced only for its shapes.
  std::string inner_error;   ///< The message of the last error that left a call within this one.

 private:
  const VariableScope scope_;
  const Override<std::optional<bool>> training_;
  const Override<std::optional<DType>> autocast_;
};

}  // namespace cornu::detail
