#include "call/call_context.h"

namespace cornu::detail {
namespace {

std::optional<bool> training_flag(const CallOptions& options, const CallRules& rules) {
  if (options.training) return options.training;
  const std::optional<bool> inherited = TraceContext::current().training;
  return inherited ? inherited : rules.default_training;
}

/// The dtype as which weights read; none unless `policy` is mixed.
std::optional<DType> autocast_dtype(const DTypePolicy& policy) {
  if (policy.compute_dtype() == policy.variable_dtype()) return std::nullopt;
  return policy.compute_dtype();
}

}  // namespace

CallContext::CallContext(Layer& layer, const CallOptions& call_options, const CallRules& call_rules)
    : LayerScope(kKind),
      state(LayerState::of(layer)),
      options(&call_options),
      rules(call_rules),
      outer(enclosing<CallContext>()),
      is_inferring_shapes(outer != nullptr && outer->is_inferring_shapes),
      scope_(state.name),
      training_(TraceContext::current().training, training_flag(call_options, call_rules)),
      autocast_(TraceContext::current().autocast, autocast_dtype(state.policy)) {}

CallContext& CallContext::of(const Layer& layer, std::string_view function) {
  for (auto* call = innermost<CallContext>(); call != nullptr; call = call->outer) {
    if (&call->state.layer == &layer) return *call;
  }
  throw UsageError(function, " works only while the layer is being called");
}

const Tree& CallContext::argument(std::string_view name) const {
  static const Tree kNothing;
  for (const auto& [key, value] : options->arguments) {
    if (key == name) return value;
  }
  return kNothing;
}

}  // namespace cornu::detail
