#include "ops/primitives/recurrence.h"

#include <optional>

#include "cornu/framework/ops.h"
#include "ops/primitives/vmap.h"

namespace cornu::detail {
namespace recurrence {
namespace {

using base::ActivationKind;
using base::Cell;

std::optional<ActivationKind> squash_named(std::string_view name) {
  if (name == "linear") return ActivationKind::linear;
  if (name == "relu") return ActivationKind::relu;
  if (name == "tanh") return ActivationKind::tanh;
  if (name == "sigmoid") return ActivationKind::sigmoid;
  if (name == "hard_sigmoid") return ActivationKind::hard_sigmoid;
  if (name == "keras2_hard_sigmoid") return ActivationKind::steep_hard_sigmoid;
  return std::nullopt;
}

bool has_extra(Cell cell) { return cell == Cell::lstm || cell == Cell::gru_reset_after; }

Settings forward_settings(const base::RecurrenceRule& rule, OperandSet optional_inputs,
                          bool return_sequences) {
  const bool lstm = rule.cell == Cell::lstm;
  optional_inputs.add(kProjected, !optional_inputs.has(kInput)).add(kWeights).add(kH).add(kC, lstm);
  return {rule, optional_inputs.add(kBias, rule.cell == Cell::gru_reset_after),
          OperandSet{kH, kGates, kPrevious}
              .add(kC, lstm)
              .add(kSequence, return_sequences)
              .add(kExtra, has_extra(rule.cell))};
}

// In the form that has `kProjected`.
Settings gradient_settings(const Settings& forward, bool has_sequence) {
  const Cell cell = forward.rule.cell;
  return {forward.rule,
          OperandSet{kWeights, kH, kGates}
              .add(kDropout, forward.inputs.has(kDropout))
              .add(kMask, forward.inputs.has(kMask))
              .add(kC, cell == Cell::lstm)
              .add(kSequence, has_sequence)
              .add(kPrevious, cell == Cell::gru_reset_after || cell == Cell::gru_reset_before)
              .add(kExtra, has_extra(cell)),
          OperandSet{kProjected, kH}
              .add(kC, cell == Cell::lstm)
              .add(kProducts, cell == Cell::gru_reset_after)};
}

// The other form of the gradient op, for a forward op with these inputs.
Settings projecting(Settings back, const OperandSet& forward, bool wants_input) {
  back.inputs.add(kInput).add(kKernel).add(kPrevious);
  back.outputs.remove({kProjected, kProducts}).add(kInput, wants_input).add(kKernel).add(kWeights);
  for (const Role role : {kInputBias, kBias}) back.outputs.add(role, forward.has(role));
  return back;
}

TensorSpec spec_of(int role, Cell cell, const base::RecurrenceShape& sizes, DType dtype) {
  const auto [batch, steps, units, features] = sizes;
  const std::int64_t gates = base::gate_count(cell);
  switch (role) {
    case kWeights:
      return {{units, gates * units}, dtype};
    case kInput:
      return {{batch, steps, features}, dtype};
    case kKernel:
      return {{features, gates * units}, dtype};
    case kInputBias:
    case kBias:
      return {{gates * units}, dtype};
    case kDropout:
      return {{gates, batch, units}, dtype};
    case kMask:
      return {{batch, steps}, DType::boolean};
    case kH:
    case kC:
      return {{batch, units}, dtype};
    case kSequence:
    case kPrevious:
    case kExtra:
      return {{batch, steps, units}, dtype};
    default:
      return {{batch, steps, gates * units}, dtype};
  }
}

Specs infer(Inputs inputs, const Attrs& attrs) {
  const auto& settings = attrs.as<Settings>();
  const Tensor& leading = inputs[leading_position(settings)];
  const base::RecurrenceShape sizes =
      sizes_of(settings, leading.shape(), inputs[settings.inputs.position(kH)].shape());
  Specs outputs;
  for (int role = 0; role < kRoleCount; ++role) {
    const TensorSpec spec = spec_of(role, settings.rule.cell, sizes, leading.dtype());
    if (settings.outputs.has(role)) outputs.push_back(spec);
    if (!settings.inputs.has(role)) continue;
    if (const Tensor& input = inputs[settings.inputs.position(role)]; input.spec() != spec) {
      throw ShapeError("for sequences of ", leading.spec(), ", expected input ",
                       settings.inputs.position(role), " to be ", spec, ", but it is ",
                       input.spec(), ".");
    }
  }
  return outputs;
}

Tensors decompose(Inputs inputs, const Attrs& attrs) {
  Settings settings = attrs.as<Settings>();
  if (!settings.inputs.has(kInput)) return scan_forward(inputs, settings);
  ByRole given = settings.inputs.spread(inputs);
  given[kProjected] = CellInputs{given[kInput], given[kKernel], given[kInputBias]}.projected();
  settings.inputs.remove({kInput, kKernel, kInputBias}).add(kProjected);
  return apply_all(kRecurrence, settings.inputs.list(given), settings);
}

Tensor summed_product(const Tensor& seen, const Tensor& grads) {
  return matmul(merge_leading(seen), merge_leading(grads), {.transpose_a = true});
}

// One product for all steps, of what each gate saw of h with the gradient of that gate.
Tensor weights_gradient(CellKind kind, const ByRole& trail, const Tensor& grads) {
  const Tensor& dropout = trail[kDropout];
  const bool resets = kind == CellKind::gru_reset_before;
  if (!resets && !dropout.defined()) return summed_product(trail[kPrevious], grads);
  const int count = gate_count(kind);
  std::vector<Tensor> parts = split(grads, count, -1);
  for (int gate = 0; gate < count; ++gate) {
    Tensor seen = trail[kPrevious];
    if (dropout.defined()) seen *= expand_dims(dropout[gate], 1);
    if (resets && gate == 2) seen *= split(trail[kGates], count, -1)[1];
    parts[gate] = summed_product(seen, parts[gate]);
  }
  return concatenate(parts, -1);
}

// Runs the gradient op in the form that has `kProjected`, and derives the other `wanted` gradients.
ByRole gradients_by_products(const Settings& back, const ByRole& known, const OperandSet& wanted) {
  ByRole grads = back.outputs.spread(apply_all(kGradient, back.inputs.list(known), back));
  const Tensor gates = grads[kProjected];
  const Tensor products = back.outputs.has(kProducts) ? grads[kProducts] : gates;
  if (wanted.has(kWeights)) grads[kWeights] = weights_gradient(back.kind(), known, products);
  if (wanted.has(kBias)) grads[kBias] = sum(products, {0, 1});
  if (wanted.has(kInput)) grads[kInput] = matmul(gates, known[kKernel], {.transpose_b = true});
  if (wanted.has(kKernel)) grads[kKernel] = summed_product(known[kInput], gates);
  if (wanted.has(kInputBias)) grads[kInputBias] = sum(gates, {0, 1});
  return grads;
}

Tensors decompose_gradient(Inputs inputs, const Attrs& attrs) {
  const auto& settings = attrs.as<Settings>();
  if (!settings.inputs.has(kInput)) return scan_backward(inputs, settings);
  const Settings back = gradient_settings(settings, settings.inputs.has(kSequence));
  return settings.outputs.list(
      gradients_by_products(back, settings.inputs.spread(inputs), settings.outputs));
}

Tensors reverse(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto& settings = call.attrs.as<Settings>();
  OperandSet wants;
  for (int role = 0; role < kRoleCount; ++role) {
    wants.add(role, settings.inputs.has(role) && wanted[settings.inputs.position(role)]);
  }
  ByRole known = settings.outputs.spread(cotangents);
  if (known[kGates].defined() || known[kPrevious].defined() || known[kExtra].defined() ||
      wants.has(kDropout)) {
    // Only higher derivatives reach the trail, and the kernel is for the first.
    static const Op kPlain = {.name = kRecurrence.name, .decompose = decompose};
    return apply_vjp({kPlain, call.inputs, call.outputs, call.attrs}, cotangents, wanted);
  }
  const ByRole given = settings.inputs.spread(call.inputs);
  const ByRole trail = settings.outputs.spread(call.outputs);
  for (const Role role : {kH, kC}) {
    if (given[role].defined() && !known[role].defined()) known[role] = zeros_like(given[role]);
  }
  for (const Role role : {kWeights, kDropout, kMask, kInput, kKernel}) known[role] = given[role];
  for (const Role role : {kGates, kPrevious, kExtra}) known[role] = trail[role];
  Settings back = gradient_settings(settings, known[kSequence].defined());
  if (!wants.has(kKernel) || !wants.has(kWeights)) {
    return settings.inputs.list(gradients_by_products(back, known, wants));
  }
  back = projecting(back, settings.inputs, wants.has(kInput));
  return settings.inputs.list(
      back.outputs.spread(apply_all(kGradient, back.inputs.list(known), back)));
}

// Each cell once, and each option at least once.
std::vector<Settings> sample_settings() {
  return {forward_settings({.cell = Cell::lstm}, {kInput, kKernel, kInputBias}, false),
          forward_settings({.cell = Cell::simple, .reverse = true}, {kMask}, true),
          forward_settings({.cell = Cell::gru_reset_after}, {kMask}, true),
          forward_settings({.cell = Cell::gru_reset_before}, {kDropout}, false)};
}

Sample sample_of(const Settings& settings) {
  Sample sample{.attrs = settings};
  for (int role = 0; role < kRoleCount; ++role) {
    if (!settings.inputs.has(role)) continue;
    const TensorSpec spec = spec_of(role, settings.rule.cell, {2, 3, 2, 3}, DType::float32);
    sample.inputs.push_back(
        {spec.shape, spec.dtype, role == kMask ? 0.0 : -1.0, role == kMask ? 2.0 : 1.0});
  }
  return sample;
}

}  // namespace

int leading_position(const Settings& settings) {
  const OperandSet& roles = settings.inputs;
  if (roles.has(kInput)) return roles.position(kInput);
  return roles.position(roles.has(kGates) ? kGates : kProjected);
}

base::RecurrenceShape sizes_of(const Settings& settings, const Shape& leading, const Shape& h) {
  if (leading.rank() != 3 || h.rank() != 2 || h[1] == 0) {
    throw ShapeError(
        "expected sequences of (batch, steps, features) and states of (batch, units), "
        "but their shapes are ",
        leading, " and ", h, ".");
  }
  return {leading[0], leading[1], h[1], settings.inputs.has(kInput) ? leading[2] : 0};
}

const Op kRecurrence = {
    .name = "rnn",
    .infer = infer,
    .vjp = reverse,
    .decompose = decompose,
    .samples =
        [] {
          std::vector<Sample> samples;
          for (const Settings& settings : sample_settings()) samples.push_back(sample_of(settings));
          return samples;
        },
};

const Op kGradient = {
    .name = "rnn_gradient",
    .infer = infer,
    .decompose = decompose_gradient,
    .samples =
        [] {
          std::vector<Sample> samples;
          for (const Settings& settings : sample_settings()) {
            Settings back = gradient_settings(settings, settings.outputs.has(kSequence));
            if (settings.inputs.has(kInput)) back = projecting(back, settings.inputs, true);
            samples.push_back(sample_of(back));
          }
          return samples;
        },
};

}  // namespace recurrence

bool is_fused_activation(std::string_view name) {
  return recurrence::squash_named(name).has_value();
}

Recurred recur(const CellWeights& weights, const CellInputs& inputs,
               const std::vector<Tensor>& states, const RecurOptions& options) {
  using namespace recurrence;
  ByRole given;
  if (inputs.kernel.defined()) {
    given[kInput] = inputs.sequences;
    given[kKernel] = inputs.kernel;
    given[kInputBias] = inputs.bias;
  } else {
    given[kProjected] = inputs.projected();
  }
  given[kWeights] = weights.kernel;
  given[kBias] = weights.bias;
  given[kDropout] = weights.dropout;
  given[kMask] = options.mask;
  given[kH] = states.at(0);
  if (weights.kind == CellKind::lstm) given[kC] = states.at(1);
  const Settings settings =
      forward_settings({static_cast<Cell>(weights.kind), squash_named(options.activation).value(),
                        squash_named(options.recurrent_activation).value(), options.reverse},
                       OperandSet::defined_in(given), options.return_sequences);
  const ByRole results =
      settings.outputs.spread(apply_all(kRecurrence, settings.inputs.list(given), settings));
  Recurred recurred{results[kSequence], {results[kH]}};
  if (results[kC].defined()) recurred.states.push_back(results[kC]);
  return recurred;
}

}  // namespace cornu::detail
