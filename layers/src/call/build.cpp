#include "call/build.h"

#include <algorithm>

#include "adaptation/lora.h"
#include "call/arguments.h"
#include "call/call.h"
#include "call/call_context.h"
#include "call/losses.h"
#include "call/shape_inference.h"
#include "call/tracking.h"
#include "core/trees.h"

namespace cornu::detail {
namespace {

void check_input_spec(const LayerState& state, const Tree& inputs) {
  if (!state.input_spec) return;
  const std::vector<Tensor> flat = inputs.flatten();
  if (flat.size() != 1) throw ValueError("expected 1 input, found ", describe(inputs));
  state.input_spec->check(flat[0].spec());
}

/// Runs the layer's `build` outside any trace. If that throws, drops what it added.
void build_or_roll_back(LayerState& state, const Tree& inputs) {
  const Frame outside;
  const VariableCreation allowed(true);
  TrackingScope tracking;
  const Override no_autocast(TraceContext::current().autocast, std::nullopt);
  const std::size_t variable_count = state.variables.size();
  const std::size_t child_count = state.children.size();
  const std::optional<InputSpec> input_spec = state.input_spec;
  state.path = VariableScope::current();
  try {
    state.invoke_build(inputs);
    build_lora(state.layer);
  } catch (...) {
    state.variables.resize(variable_count);
    state.children.resize(child_count);
    state.input_spec = input_spec;
    state.path.clear();
    throw;
  }
}

/// Builds the layer, unless another thread just has. Keeps the arguments' shapes for `clone`.
void build_once(const CallContext& call, const Tree& inputs) {
  LayerState& state = call.state;
  const std::scoped_lock lock(state.first_call);
  if (state.built) return;
  check_input_spec(state, inputs);
  const Tree arguments = placeholders(pack_arguments(inputs, *call.options));
  build_or_roll_back(state, arguments[0]);
  state.build_inputs = arguments[0];
  state.build_options = unpack_options(arguments);
  // The inputs that were passed by keyword are among `build_inputs` now.
  std::erase_if(state.build_options.arguments, [&](const auto& argument) {
    return std::ranges::count(state.traits.input_names, argument.first) > 0;
  });
  state.built = true;
}

/// Builds the sublayers that a call uses, if possible without computing anything.
void build_by_dry_run(CallContext& call, const Tree& inputs) {
  try {
    infer_outputs(call, inputs);
  } catch (const UsageError&) {
    // A `call` that reads values cannot be traced, so run it and discard its result.
    if (has_symbolic_argument(inputs, *call.options) || is_tracing()) throw;
    const Frame unwatched;
    discard_added_losses([&] { run_call(call, inputs); });
  }
}

/// Runs the action from `when_built`, which assigns loaded weights. An action that throws stays
/// pending, so that no later call computes with weights that it failed to assign.
void run_pending_action(CallContext& call, const Tree& inputs) {
  LayerState& state = call.state;
  const std::scoped_lock lock(state.first_call);
  if (!state.has_pending_action) return;
  if (!state.is_fully_built()) build_by_dry_run(call, inputs);
  const Frame outside;
  const Override no_autocast(TraceContext::current().autocast, std::nullopt);
  const std::function<void()> action = state.pending_action;
  action();
  state.has_pending_action = false;
  state.pending_action = nullptr;
}

}  // namespace

Tree prepare_call(CallContext& call, const Tree& given) {
  Tree inputs = gather_inputs(call, given);
  if (!call.state.built) build_once(call, inputs);
  check_input_spec(call.state, inputs);
  if (call.state.has_pending_action) run_pending_action(call, inputs);
  return inputs;
}

void build_layer(Layer& layer, const Tree& inputs, const CallOptions& options) {
  CallContext call(layer, options);
  prepare_call(call, inputs);
}

void build_with_sublayers(Layer& layer, const Tree& inputs) {
  const CallOptions none;
  CallContext call(layer, none);
  const Tree prepared = prepare_call(call, inputs);
  if (!call.state.is_fully_built()) infer_outputs(call, prepared);
}

}  // namespace cornu::detail
