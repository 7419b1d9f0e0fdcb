#include "call/shape_inference.h"

#include "call/arguments.h"
#include "call/build.h"
#include "call/call.h"
#include "call/call_context.h"
#include "call/losses.h"
#include "core/trees.h"
#include "cornu/framework/internal/symbolic.h"

namespace cornu {
namespace detail {

Tree infer_outputs(CallContext& call, const Tree& inputs) {
  const Tree packed = pack_arguments(inputs, *call.options);
  std::vector<TensorSpec> input_specs;
  packed.for_each([&](const Tensor& tensor) { input_specs.push_back(tensor.spec()); });

  Tree structure;
  const auto trace_call = [&](Inputs traced) {
    const Tree arguments = packed.with_tensors(traced);
    const CallOptions traced_options = unpack_options(arguments);
    const Override options(call.options, &traced_options);
    const Tree outputs = run_call(call, arguments[0]);
    structure = placeholders(outputs);
    return outputs.flatten();
  };
  const Override inferring(call.is_inferring_shapes, true);
  std::vector<TensorSpec> output_specs;
  discard_added_losses([&] { output_specs = infer_specs(input_specs, trace_call); });

  std::size_t next = 0;
  return structure.map([&](const Tensor&) { return placeholder(output_specs[next++]); });
}

void remember_output_shapes(const CallContext& call, const Tree& outputs) {
  LayerState& state = call.state;
  if (state.has_output_shapes) return;
  const std::scoped_lock lock(state.first_call);
  if (state.has_output_shapes) return;
  outputs.for_each([&](const Tensor& output) {
    const Shape& shape = output.shape();
    // Shape inference traces with a made-up batch size.
    const bool hides_batch = call.is_inferring_shapes && !shape.dims().empty();
    state.output_shapes.push_back(hides_batch ? shape.with(0, Shape::unknown) : shape);
  });
  state.has_output_shapes = true;
}

}  // namespace detail

Tree Layer::compute_output_spec(const Tree& inputs) {
  if (state_->construction.has_shape_function && inputs.is_tensor()) {
    return detail::placeholder({compute_output_shape(inputs.tensor().shape()), compute_dtype()});
  }
  return detail::infer_outputs(detail::CallContext::of(*this, "compute_output_spec()"), inputs);
}

Shape Layer::compute_output_shape(const Shape& input) {
  const CallOptions none;
  detail::CallContext call(*this, none);
  const Tree inputs = detail::prepare_call(call, detail::placeholder({input, compute_dtype()}));
  // If an override has called this, `compute_output_spec` would call that override again.
  const Tree outputs = state_->construction.has_shape_function ? detail::infer_outputs(call, inputs)
                                                               : compute_output_spec(inputs);
  return outputs.tensor().shape();
}

}  // namespace cornu
