#include "call/call.h"

#include "call/arguments.h"
#include "call/build.h"
#include "call/call_context.h"
#include "call/error_context.h"
#include "call/losses.h"
#include "call/masks.h"
#include "call/shape_inference.h"
#include "call/symbolic_call.h"
#include "call/tracking.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/layers/internal/string_inputs.h"

namespace cornu {
namespace detail {
namespace {

/// Symbolic outputs like `results`, whose origin is this call. A `Network` follows such origins.
Tree record_symbolic_call(const CallContext& call, const Tree& inputs, const Tree& results,
                          const CallSite& site) {
  const Tree arguments = pack_arguments(inputs, *call.options);
  const SymbolicCall record{.layer = call.state.shared(),
                            .arguments = placeholders(arguments),
                            .results = results,
                            .training = call.options->training,
                            .site = site,
                            .rules = call.rules};
  std::vector<TensorSpec> specs;
  results.for_each([&](const Tensor& result) { specs.push_back(result.spec()); });
  return results.with_tensors(record_symbolic(nullptr, record, arguments.flatten(), specs));
}

}  // namespace

Tree call_layer(Layer& layer, const Tree& inputs, const CallOptions& options,
                const CallRules& rules, const CallSite& site) {
  CallContext call(layer, options, rules);
  try {
    check_string_use(layer, inputs);
    const Tree prepared = prepare_call(call, inputs);
    if (has_symbolic_argument(prepared, options)) {
      const Tree results = placeholders(call.state.compute_output_spec(prepared));
      remember_output_shapes(call, results);
      // Keras's order of layers depends on how the inputs were passed, so record them as they came.
      return record_symbolic_call(call, inputs, results, site);
    }
    if (call.outer == nullptr) clear_added_losses(call.state);
    Tree outputs = run_call(call, prepared);
    remember_output_shapes(call, outputs);
    return outputs;
  } catch (Error& error) {
    add_call_context(error, call, site);
    throw;
  }
}

Tree run_call(CallContext& call, const Tree& inputs) {
  LayerState& state = call.state;
  const Tree masked =
      takes_mask_argument(state) ? inputs : apply_mask_argument(inputs, call.options->mask);
  const Tree outputs = TrackingScope::checked_call(state, masked, call.is_inferring_shapes);
  if (!state.called) state.called = true;
  add_activity_losses(call, outputs);
  return propagate_masks(state, masked, outputs);
}

const CallRules& current_call_rules(const Layer& layer) {
  return CallContext::of(layer, "current_call_rules()").rules;
}

}  // namespace detail

Tree Layer::operator()(const Tree& inputs, const CallOptions& options, const CallSite& site) {
  return detail::call_layer(*this, inputs, options, {}, site);
}

void Layer::build(const Shape& /*input*/) {}

void Layer::build(const Tree& inputs) {
  const std::vector<Tensor> flat = inputs.flatten();
  build(flat.empty() ? Shape::unknown_rank() : flat[0].shape());
}

Tensor Layer::call(const Tensor& /*input*/) {
  throw UsageError("it computes nothing: override call(const Tensor&) or call(const Tree&)");
}

Tree Layer::call(const Tree& inputs) {
  const Tree& only = inputs.is_list() && inputs.size() == 1 ? inputs[0] : inputs;
  if (!only.is_tensor()) throw TypeError("expected one tensor, found ", describe(inputs));
  return call(only.tensor());
}

Tree Layer::compute_mask(const Tree& /*inputs*/, const Tree& mask) {
  return state_->traits.supports_masking ? mask : Tree();
}

bool Layer::training() { return detail::TraceContext::current().training.value_or(false); }

Tensor Layer::mask_of(const Tensor& tensor) { return detail::mask_of(tensor); }

const Tree& Layer::argument(std::string_view name) const {
  return detail::CallContext::of(*this, "argument()").argument(name);
}

}  // namespace cornu
