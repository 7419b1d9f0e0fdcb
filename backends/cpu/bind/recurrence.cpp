#include "cornu/kernels/recurrence.h"

#include <memory>

#include "cpu/bind/binders.h"
#include "ops/primitives/rnn.h"

namespace cornu::detail::cpu {
namespace {

using namespace rnn;

kernels::RecurrenceForward recurrence_arrays(const RnnAttrs& settings, const Buffers& at) {
  const OperandSet &inputs = settings.inputs, &outputs = settings.outputs;
  return {.projected = inputs.in(at, kProjected),
          .bias = inputs.in(at, kRecurrentBias),
          .initial_h = inputs.in(at, kH),
          .initial_c = inputs.in(at, kC),
          .final_h = outputs.out(at, kH),
          .final_c = outputs.out(at, kC),
          .sequence = outputs.out(at, kSequence),
          .saved = {outputs.out(at, kGates), outputs.out(at, kPreviousH), outputs.out(at, kExtra)},
          .input_bias = inputs.in(at, kInputBias)};
}

kernels::RecurrenceBackward recurrence_gradient_arrays(const RnnAttrs& settings,
                                                       const Buffers& at) {
  const OperandSet &inputs = settings.inputs, &outputs = settings.outputs;
  return {.saved = {inputs.in(at, kGates), inputs.in(at, kPreviousH), inputs.in(at, kExtra)},
          .sequence = inputs.in(at, kSequence),
          .final_h = inputs.in(at, kH),
          .final_c = inputs.in(at, kC),
          .projected = outputs.out(at, kProjected),
          .recurrent = outputs.out(at, kProducts),
          .initial_h = outputs.out(at, kH),
          .initial_c = outputs.out(at, kC),
          .input = outputs.out(at, kInput),
          .kernel = outputs.out(at, kKernel),
          .input_bias = outputs.out(at, kInputBias),
          .weights = outputs.out(at, kRecurrentKernel),
          .bias = outputs.out(at, kRecurrentBias)};
}

template <auto kPlan, auto kArrays>
Kernel bind_recurrence(const Signature& signature) {
  const auto& settings = signature.attrs.as<RnnAttrs>();
  const OperandSet& slots = settings.inputs;
  const TensorSpec& leading = signature.inputs[leading_position(settings)];
  const base::RecurrenceShape sizes =
      sizes_of(settings, leading.shape, signature.inputs[slots.position(kH)].shape);
  if (leading.dtype != DType::float32 ||
      (slots.has(kInput) &&
       (slots.has(kDropout) || !kernels::worth_projecting(settings.rule, sizes)))) {
    return {};
  }
  const std::shared_ptr pass = kPlan(settings.rule, sizes);
  const int passes = settings.outputs.has(kKernel) ? 2 : 1;
  Kernel kernel{.run =
                    [pass, settings](const Buffers& at) {
                      const OperandSet& inputs = settings.inputs;
                      pass->run({inputs.in(at, kRecurrentKernel), settings.packed,
                                 inputs.in(at, kDropout), inputs.in<std::uint8_t>(at, kMask),
                                 inputs.in(at, kInput), inputs.in(at, kKernel)},
                                kArrays(settings, at), at.scratch);
                    },
                .scratch_bytes = pass->scratch_bytes(),
                .flops = 2.0 * passes * sizes.batch * sizes.steps * (sizes.features + sizes.units) *
                         base::gate_count(settings.rule.cell) * sizes.units};
  if (!slots.has(kInput)) {
    const int result = settings.outputs.position(slots.has(kGates) ? kProjected : kGates);
    kernel.in_place.push_back({result, leading_position(settings)});
  }
  return kernel;
}

}  // namespace

void add_recurrence_kernels(KernelTable& table) {
  table[&kRnn] = bind_recurrence<kernels::plan_recurrence, recurrence_arrays>;
  table[&kRnnGradient] =
      bind_recurrence<kernels::plan_recurrence_gradient, recurrence_gradient_arrays>;
}

}  // namespace cornu::detail::cpu
