#include "ops/primitives/rnn.h"

#include <optional>

#include "cornu/framework/ops.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace rnn {
namespace {

using base::ActivationKind;
using base::Cell;

std::optional<ActivationKind> activation_named(std::string_view name) {
  if (name == "linear") return ActivationKind::linear;
  if (name == "relu") return ActivationKind::relu;
  if (name == "tanh") return ActivationKind::tanh;
  if (name == "sigmoid") return ActivationKind::sigmoid;
  if (name == "hard_sigmoid") return ActivationKind::hard_sigmoid;
  if (name == "keras2_hard_sigmoid") return ActivationKind::steep_hard_sigmoid;
  return std::nullopt;
}

bool has_extra(Cell cell) { return cell == Cell::lstm || cell == Cell::gru_reset_after; }

RnnAttrs forward_attrs(const base::RecurrenceRule& rule, OperandSet optional_inputs,
                       bool return_sequences) {
  const bool lstm = rule.cell == Cell::lstm;
  optional_inputs.add(kProjected, !optional_inputs.has(kInput))
      .add(kRecurrentKernel)
      .add(kH)
      .add(kC, lstm);
  return {rule, optional_inputs.add(kRecurrentBias, rule.cell == Cell::gru_reset_after),
          OperandSet{kH, kGates, kPreviousH}
              .add(kC, lstm)
              .add(kSequence, return_sequences)
              .add(kExtra, has_extra(rule.cell))};
}

/// The attribute of the gradient op in its form without `kInput`.
RnnAttrs gradient_attrs(const RnnAttrs& forward, bool has_sequence) {
  const Cell cell = forward.rule.cell;
  return {forward.rule,
          OperandSet{kRecurrentKernel, kH, kGates}
              .add(kDropout, forward.inputs.has(kDropout))
              .add(kMask, forward.inputs.has(kMask))
              .add(kC, cell == Cell::lstm)
              .add(kSequence, has_sequence)
              .add(kPreviousH, cell == Cell::gru_reset_after || cell == Cell::gru_reset_before)
              .add(kExtra, has_extra(cell)),
          OperandSet{kProjected, kH}
              .add(kC, cell == Cell::lstm)
              .add(kProducts, cell == Cell::gru_reset_after)};
}

/// Turns that into the form with `kInput`, for a forward op with these inputs.
RnnAttrs with_projection(RnnAttrs backward, const OperandSet& forward, bool wants_input) {
  backward.inputs.add(kInput).add(kKernel).add(kPreviousH);
  backward.outputs.remove({kProjected, kProducts})
      .add(kInput, wants_input)
      .add(kKernel)
      .add(kRecurrentKernel);
  for (const RnnSlot slot : {kInputBias, kRecurrentBias}) {
    backward.outputs.add(slot, forward.has(slot));
  }
  return backward;
}

TensorSpec spec_of(int slot, Cell cell, const base::RecurrenceShape& sizes, DType dtype) {
  const auto [batch, steps, units, features] = sizes;
  const std::int64_t gates = base::gate_count(cell);
  switch (slot) {
    case kRecurrentKernel:
      return {{units, gates * units}, dtype};
    case kInput:
      return {{batch, steps, features}, dtype};
    case kKernel:
      return {{features, gates * units}, dtype};
    case kInputBias:
    case kRecurrentBias:
      return {{gates * units}, dtype};
    case kDropout:
      return {{gates, batch, units}, dtype};
    case kMask:
      return {{batch, steps}, DType::boolean};
    case kH:
    case kC:
      return {{batch, units}, dtype};
    case kSequence:
    case kPreviousH:
    case kExtra:
      return {{batch, steps, units}, dtype};
    default:
      return {{batch, steps, gates * units}, dtype};
  }
}

Specs infer_rnn(Inputs inputs, const Attrs& any_attrs) {
  const auto& attrs = any_attrs.as<RnnAttrs>();
  const Tensor& leading = inputs[leading_position(attrs)];
  const base::RecurrenceShape sizes =
      sizes_of(attrs, leading.shape(), inputs[attrs.inputs.position(kH)].shape());
  Specs outputs;
  for (int slot = 0; slot < kSlotCount; ++slot) {
    const TensorSpec spec = spec_of(slot, attrs.rule.cell, sizes, leading.dtype());
    if (attrs.outputs.has(slot)) outputs.push_back(spec);
    if (!attrs.inputs.has(slot) || (slot == kRecurrentKernel && attrs.packed)) continue;
    if (const Tensor& input = inputs[attrs.inputs.position(slot)]; input.spec() != spec) {
      throw ShapeError("for sequences of ", leading.spec(), ", expected input ",
                       attrs.inputs.position(slot), " to be ", spec, ", but it is ", input.spec(),
                       ".");
    }
  }
  return outputs;
}

Tensors decompose_rnn(Inputs inputs, const Attrs& any_attrs) {
  RnnAttrs attrs = any_attrs.as<RnnAttrs>();
  if (!attrs.inputs.has(kInput)) return scan_forward(inputs, attrs);
  OperandArray given = attrs.inputs.unpack(inputs);
  given[kProjected] = CellInputs{given[kInput], given[kKernel], given[kInputBias]}.projected();
  attrs.inputs.remove({kInput, kKernel, kInputBias}).add(kProjected);
  return apply_all(kRnn, attrs.inputs.pack(given), attrs);
}

/// The gradient of a kernel that multiplies `input` at every step, as one matmul.
Tensor kernel_gradient(const Tensor& input, const Tensor& grads) {
  return matmul(merge_leading(input), merge_leading(grads), {.transpose_a = true});
}

/// With dropout, or a reset gate before the product, each gate multiplies a different h.
Tensor recurrent_kernel_gradient(CellKind kind, const OperandArray& saved, const Tensor& grads) {
  const Tensor& dropout = saved[kDropout];
  const bool resets = kind == CellKind::gru_reset_before;
  if (!resets && !dropout.defined()) return kernel_gradient(saved[kPreviousH], grads);
  const int count = gate_count(kind);
  std::vector<Tensor> parts = split(grads, count, -1);
  for (int gate = 0; gate < count; ++gate) {
    Tensor input = saved[kPreviousH];
    if (dropout.defined()) input *= expand_dims(dropout[gate], 1);
    if (resets && gate == 2) input *= split(saved[kGates], count, -1)[1];
    parts[gate] = kernel_gradient(input, parts[gate]);
  }
  return concatenate(parts, -1);
}

/// Runs the gradient op without `kInput`, and derives the other `wanted` gradients from it.
OperandArray gradients_by_matmuls(const RnnAttrs& backward, const OperandArray& operands,
                                  const OperandSet& wanted) {
  OperandArray grads =
      backward.outputs.unpack(apply_all(kRnnGradient, backward.inputs.pack(operands), backward));
  const Tensor gates = grads[kProjected];
  const Tensor products = backward.outputs.has(kProducts) ? grads[kProducts] : gates;
  if (wanted.has(kRecurrentKernel)) {
    grads[kRecurrentKernel] = recurrent_kernel_gradient(backward.kind(), operands, products);
  }
  if (wanted.has(kRecurrentBias)) grads[kRecurrentBias] = sum(products, {0, 1});
  if (wanted.has(kInput)) grads[kInput] = matmul(gates, operands[kKernel], {.transpose_b = true});
  if (wanted.has(kKernel)) grads[kKernel] = kernel_gradient(operands[kInput], gates);
  if (wanted.has(kInputBias)) grads[kInputBias] = sum(gates, {0, 1});
  return grads;
}

Tensors decompose_rnn_gradient(Inputs inputs, const Attrs& any_attrs) {
  const auto& attrs = any_attrs.as<RnnAttrs>();
  if (!attrs.inputs.has(kInput)) return scan_backward(inputs, attrs);
  const RnnAttrs backward = gradient_attrs(attrs, attrs.inputs.has(kSequence));
  return attrs.outputs.pack(
      gradients_by_matmuls(backward, attrs.inputs.unpack(inputs), attrs.outputs));
}

Tensors rnn_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto& attrs = call.attrs.as<RnnAttrs>();
  OperandSet wants;
  for (int slot = 0; slot < kSlotCount; ++slot) {
    wants.add(slot, attrs.inputs.has(slot) && wanted[attrs.inputs.position(slot)]);
  }
  OperandArray operands = attrs.outputs.unpack(cotangents);
  if (operands[kGates].defined() || operands[kPreviousH].defined() || operands[kExtra].defined() ||
      wants.has(kDropout)) {
    // Higher derivatives bring cotangents for the saved activations. The gradient op takes none of
    // those, and gives none for the dropout, so the decomposition is differentiated instead.
    static const Op kPlain = {.name = kRnn.name, .decompose = decompose_rnn};
    return apply_vjp({kPlain, call.inputs, call.outputs, call.attrs}, cotangents, wanted);
  }
  const OperandArray given = attrs.inputs.unpack(call.inputs);
  const OperandArray saved = attrs.outputs.unpack(call.outputs);
  for (const RnnSlot slot : {kH, kC}) {
    if (given[slot].defined() && !operands[slot].defined()) {
      operands[slot] = zeros_like(given[slot]);
    }
  }
  for (const RnnSlot slot : {kRecurrentKernel, kDropout, kMask, kInput, kKernel}) {
    operands[slot] = given[slot];
  }
  for (const RnnSlot slot : {kGates, kPreviousH, kExtra}) operands[slot] = saved[slot];
  RnnAttrs backward = gradient_attrs(attrs, operands[kSequence].defined());
  if (!wants.has(kKernel) || !wants.has(kRecurrentKernel)) {
    return attrs.inputs.pack(gradients_by_matmuls(backward, operands, wants));
  }
  backward = with_projection(backward, attrs.inputs, wants.has(kInput));
  return attrs.inputs.pack(
      backward.outputs.unpack(apply_all(kRnnGradient, backward.inputs.pack(operands), backward)));
}

/// Each cell once, and each option at least once.
std::vector<RnnAttrs> sample_attrs() {
  return {forward_attrs({.cell = Cell::lstm}, {kInput, kKernel, kInputBias}, false),
          forward_attrs({.cell = Cell::simple, .reverse = true}, {kMask}, true),
          forward_attrs({.cell = Cell::gru_reset_after}, {kMask}, true),
          forward_attrs({.cell = Cell::gru_reset_before}, {kDropout}, false)};
}

Sample sample_of(const RnnAttrs& attrs) {
  Sample sample{.attrs = attrs};
  for (int slot = 0; slot < kSlotCount; ++slot) {
    if (!attrs.inputs.has(slot)) continue;
    const TensorSpec spec = spec_of(slot, attrs.rule.cell, {2, 3, 2, 3}, DType::float32);
    sample.inputs.push_back(
        {spec.shape, spec.dtype, slot == kMask ? 0.0 : -1.0, slot == kMask ? 2.0 : 1.0});
  }
  return sample;
}

std::vector<Sample> forward_samples() {
  std::vector<Sample> samples;
  for (const RnnAttrs& attrs : sample_attrs()) samples.push_back(sample_of(attrs));
  return samples;
}

std::vector<Sample> gradient_samples() {
  std::vector<Sample> samples;
  for (const RnnAttrs& attrs : sample_attrs()) {
    RnnAttrs backward = gradient_attrs(attrs, attrs.outputs.has(kSequence));
    if (attrs.inputs.has(kInput)) backward = with_projection(backward, attrs.inputs, true);
    samples.push_back(sample_of(backward));
  }
  return samples;
}

}  // namespace

int leading_position(const RnnAttrs& attrs) {
  const OperandSet& slots = attrs.inputs;
  if (slots.has(kInput)) return slots.position(kInput);
  return slots.position(slots.has(kGates) ? kGates : kProjected);
}

base::RecurrenceShape sizes_of(const RnnAttrs& attrs, const Shape& leading, const Shape& h) {
  if (leading.rank() != 3 || h.rank() != 2 || h[1] == 0) {
    throw ShapeError(
        "expected sequences of (batch, steps, features) and states of (batch, units), "
        "but their shapes are ",
        leading, " and ", h, ".");
  }
  return {leading[0], leading[1], h[1], attrs.inputs.has(kInput) ? leading[2] : 0};
}

}  // namespace rnn

const Op kRnn = {
    .name = "rnn",
    .infer = rnn::infer_rnn,
    .vjp = rnn::rnn_vjp,
    .decompose = rnn::decompose_rnn,
    .samples = rnn::forward_samples,
};

const Op kRnnGradient = {
    .name = "rnn_gradient",
    .infer = rnn::infer_rnn,
    .decompose = rnn::decompose_rnn_gradient,
    .samples = rnn::gradient_samples,
};

bool is_fused_activation(std::string_view name) { return rnn::activation_named(name).has_value(); }

RnnResult fused_rnn(const CellWeights& weights, const CellInputs& inputs,
                    const std::vector<Tensor>& states, const RnnOptions& options) {
  using namespace rnn;
  OperandArray given;
  if (inputs.kernel.defined()) {
    given[kInput] = inputs.sequences;
    given[kKernel] = inputs.kernel;
    given[kInputBias] = inputs.bias;
  } else {
    given[kProjected] = inputs.projected();
  }
  given[kRecurrentKernel] = weights.kernel;
  given[kRecurrentBias] = weights.bias;
  given[kDropout] = weights.dropout;
  given[kMask] = options.mask;
  given[kH] = states.at(0);
  if (weights.kind == CellKind::lstm) given[kC] = states.at(1);
  const RnnAttrs attrs =
      forward_attrs({static_cast<Cell>(weights.kind), activation_named(options.activation).value(),
                     activation_named(options.recurrent_activation).value(), options.reverse},
                    OperandSet::defined_in(given), options.return_sequences);
  const OperandArray results =
      attrs.outputs.unpack(apply_all(kRnn, attrs.inputs.pack(given), attrs));
  RnnResult result{results[kSequence], {results[kH]}};
  if (results[kC].defined()) result.states.push_back(results[kC]);
  return result;
}

}  // namespace cornu::detail
