#include <memory>

#include "compiler/passes.h"
#include "ops/families.h"
#include "ops/recurrence.h"

namespace cornu::detail {
namespace recurrence {
namespace {

using kernels::Cell;

// Its attribute is the `Cell`.
const Op kPackWeights = {
    .name = "pack_recurrent_weights",
    .traits = kCompilerOnly,
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      return {{{kernels::packed_recurrent_size(attrs.as<Cell>(), inputs[0].dim(0))}}};
    },
};

kernels::RecurrenceForward forward_arrays(const Settings& settings, const Buffers& at) {
  const Roles &inputs = settings.inputs, &outputs = settings.outputs;
  return {.projected = inputs.in(at, kProjected),
          .bias = inputs.in(at, kBias),
          .initial_h = inputs.in(at, kH),
          .initial_c = inputs.in(at, kC),
          .final_h = outputs.out(at, kH),
          .final_c = outputs.out(at, kC),
          .sequence = outputs.out(at, kSequence),
          .trail = {outputs.out(at, kGates), outputs.out(at, kPrevious), outputs.out(at, kExtra)},
          .input_bias = inputs.in(at, kInputBias)};
}

kernels::RecurrenceBackward backward_arrays(const Settings& settings, const Buffers& at) {
  const Roles &inputs = settings.inputs, &outputs = settings.outputs;
  return {.trail = {inputs.in(at, kGates), inputs.in(at, kPrevious), inputs.in(at, kExtra)},
          .sequence = inputs.in(at, kSequence),
          .final_h = inputs.in(at, kH),
          .final_c = inputs.in(at, kC),
          .projected = outputs.out(at, kProjected),
          .products = outputs.out(at, kProducts),
          .initial_h = outputs.out(at, kH),
          .initial_c = outputs.out(at, kC),
          .input = outputs.out(at, kInput),
          .kernel = outputs.out(at, kKernel),
          .input_bias = outputs.out(at, kInputBias),
          .weights = outputs.out(at, kWeights),
          .bias = outputs.out(at, kBias)};
}

template <auto kPlan, auto kArrays>
Kernel bind(const Signature& signature) {
  const auto& settings = signature.attrs.as<Settings>();
  const Roles& roles = settings.inputs;
  const TensorSpec& leading = signature.inputs[leading_position(settings)];
  const kernels::RecurrenceShape sizes =
      sizes_of(settings, leading.shape, signature.inputs[roles.position(kH)].shape);
  if (leading.dtype != DType::float32 ||
      (roles.has(kInput) &&
       (roles.has(kDropout) || !kernels::worth_projecting(settings.rule, sizes)))) {
    return {};
  }
  const std::shared_ptr pass = kPlan(settings.rule, sizes);
  const int passes = settings.outputs.has(kKernel) ? 2 : 1;
  Kernel kernel{.run =
                    [pass, settings](const Buffers& at) {
                      const Roles& inputs = settings.inputs;
                      pass->run({inputs.in(at, kWeights), settings.packed, inputs.in(at, kDropout),
                                 inputs.in<std::uint8_t>(at, kMask), inputs.in(at, kInput),
                                 inputs.in(at, kKernel)},
                                kArrays(settings, at), at.scratch);
                    },
                .scratch_bytes = pass->scratch_bytes(),
                .flops = 2.0 * passes * sizes.batch * sizes.steps * (sizes.features + sizes.units) *
                         kernels::gate_count(settings.rule.cell) * sizes.units};
  if (!roles.has(kInput)) {
    const int result = settings.outputs.position(roles.has(kGates) ? kProjected : kGates);
    kernel.in_place.push_back({result, leading_position(settings)});
  }
  return kernel;
}

Kernel bind_packing(const Signature& signature) {
  return {.run = [cell = signature.attrs.as<Cell>(),
                  units = signature.inputs[0].shape[0]](const Buffers& at) {
    kernels::pack_recurrent_weights(cell, units, at.in<float>(0), at.out<float>());
  }};
}

}  // namespace
}  // namespace recurrence

void add_recurrence_ops(OpRegistry& registry) {
  using namespace recurrence;
  registry.add(kRecurrence, bind<kernels::plan_recurrence, forward_arrays>);
  registry.add(kGradient, bind<kernels::plan_recurrence_gradient, backward_arrays>);
  registry.add(kPackWeights, bind_packing);
}

void pack_steady_recurrences(Graph& graph) {
  using namespace recurrence;
  const std::size_t count = graph.nodes.size();
  for (std::size_t i = 0; i < count; ++i) {
    Node& node = graph.nodes[i];
    if (node.op != &kRecurrence) continue;
    Settings settings = node.attrs.as<Settings>();
    ValueId& input = node.inputs[settings.inputs.position(kWeights)];
    const ValueId weights = input;
    if (settings.packed || !graph.values[weights].steady) continue;
    const Cell cell = settings.rule.cell;
    input = graph.add_value({{kernels::packed_recurrent_size(cell, graph.spec(weights).shape[0])}});
    graph.values[input].steady = true;
    settings.packed = true;
    node.attrs = settings;
    Node packing{&kPackWeights, cell, {weights}, {input}, node.scope};
    graph.nodes.push_back(std::move(packing));
  }
  if (graph.nodes.size() > count) sort_nodes(graph);
}

}  // namespace cornu::detail
