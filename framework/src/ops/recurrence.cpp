#include "ops/recurrence.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "compiler/passes.h"
#include "cornu/framework/ops.h"
#include "ops/batching.h"
#include "ops/families.h"

namespace cornu::detail {
namespace recurrence {
namespace {

using kernels::Cell;
using kernels::Squash;

extern const Op kRecurrence;
extern const Op kGradient;

std::optional<Squash> squash_named(std::string_view name) {
  if (name == "linear") return Squash::linear;
  if (name == "relu") return Squash::relu;
  if (name == "tanh") return Squash::tanh;
  if (name == "sigmoid") return Squash::sigmoid;
  if (name == "hard_sigmoid") return Squash::hard_sigmoid;
  if (name == "keras2_hard_sigmoid") return Squash::steep_hard_sigmoid;
  return std::nullopt;
}

bool has_extra(Cell cell) { return cell == Cell::lstm || cell == Cell::gru_reset_after; }

Settings forward_settings(const kernels::RecurrenceRule& rule, Roles optional_inputs,
                          bool return_sequences) {
  const bool lstm = rule.cell == Cell::lstm;
  optional_inputs.add(kProjected).add(kWeights).add(kH).add(kC, lstm);
  return {rule, optional_inputs.add(kBias, rule.cell == Cell::gru_reset_after),
          Roles{kH, kGates, kPrevious}
              .add(kC, lstm)
              .add(kSequence, return_sequences)
              .add(kExtra, has_extra(rule.cell))};
}

Settings gradient_settings(const Settings& forward, bool has_sequence) {
  const Cell cell = forward.rule.cell;
  return {forward.rule,
          Roles{kWeights, kH, kGates}
              .add(kDropout, forward.inputs.has(kDropout))
              .add(kMask, forward.inputs.has(kMask))
              .add(kC, cell == Cell::lstm)
              .add(kSequence, has_sequence)
              .add(kPrevious, cell == Cell::gru_reset_after || cell == Cell::gru_reset_before)
              .add(kExtra, has_extra(cell)),
          Roles{kProjected, kH}
              .add(kC, cell == Cell::lstm)
              .add(kProducts, cell == Cell::gru_reset_after)};
}

// The sizes, from the input with all the gates of all the steps.
kernels::RecurrenceShape sizes_of(const Settings& settings, const Shape& gates) {
  const int count = kernels::gate_count(settings.rule.cell);
  if (gates.rank() != 3 || gates[2] == 0 || gates[2] % count != 0) {
    throw ShapeError("expected gates of shape (batch, steps, ", count, " * units), but got ", gates,
                     ".");
  }
  return {gates[0], gates[1], gates[2] / count};
}

int gates_position(const Settings& settings) {
  return settings.inputs.position(settings.inputs.has(kGates) ? kGates : kProjected);
}

TensorSpec spec_of(int role, Cell cell, const kernels::RecurrenceShape& sizes, DType dtype) {
  const auto [batch, steps, units] = sizes;
  const std::int64_t gates = kernels::gate_count(cell);
  switch (role) {
    case kWeights:
      return {{units, gates * units}, dtype};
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
  const Tensor& gates = inputs[gates_position(settings)];
  const kernels::RecurrenceShape sizes = sizes_of(settings, gates.shape());
  Specs outputs;
  for (int role = 0; role <= kProducts; ++role) {
    const TensorSpec spec = spec_of(role, settings.rule.cell, sizes, gates.dtype());
    if (settings.outputs.has(role)) outputs.push_back(spec);
    if (!settings.inputs.has(role)) continue;
    if (const Tensor& input = inputs[settings.inputs.position(role)]; input.spec() != spec) {
      throw ShapeError("for gates of ", gates.spec(), ", expected input ",
                       settings.inputs.position(role), " to be ", spec, ", but it is ",
                       input.spec(), ".");
    }
  }
  return outputs;
}

// One product for all steps, of what each gate saw of h with the gradient of that gate.
Tensor weights_gradient(CellKind kind, const ByRole& trail, const Tensor& dropout,
                        const Tensor& slopes) {
  const auto product = [](const Tensor& seen, const Tensor& slope) {
    return matmul(merge_leading(seen), merge_leading(slope), {.transpose_a = true});
  };
  const bool resets = kind == CellKind::gru_reset_before;
  if (!resets && !dropout.defined()) return product(trail[kPrevious], slopes);
  const int count = gate_count(kind);
  std::vector<Tensor> parts = split(slopes, count, -1);
  for (int gate = 0; gate < count; ++gate) {
    Tensor seen = trail[kPrevious];
    if (dropout.defined()) seen *= expand_dims(dropout[gate], 1);
    if (resets && gate == 2) seen *= split(trail[kGates], count, -1)[1];
    parts[gate] = product(seen, parts[gate]);
  }
  return concatenate(parts, -1);
}

Tensors reverse(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto& settings = call.attrs.as<Settings>();
  const auto wants = [&](Role role) {
    return settings.inputs.has(role) && wanted[settings.inputs.position(role)];
  };
  ByRole known = settings.outputs.spread(cotangents);
  if (known[kGates].defined() || known[kPrevious].defined() || known[kExtra].defined() ||
      wants(kDropout)) {
    // Only higher derivatives reach the trail, and the kernel is for the first.
    static const Op kPlain = {.name = kRecurrence.name, .decompose = decompose};
    return reverse_through({kPlain, call.inputs, call.outputs, call.attrs}, cotangents, wanted);
  }
  const ByRole given = settings.inputs.spread(call.inputs);
  const ByRole trail = settings.outputs.spread(call.outputs);
  for (const Role role : {kH, kC}) {
    if (given[role].defined() && !known[role].defined()) known[role] = zeros_like(given[role]);
  }
  for (const Role role : {kWeights, kDropout, kMask}) known[role] = given[role];
  for (const Role role : {kGates, kPrevious, kExtra}) known[role] = trail[role];
  const Settings back = gradient_settings(settings, known[kSequence].defined());
  ByRole slopes = back.outputs.spread(apply_all(kGradient, back.inputs.list(known), back));
  const Tensor products = slopes[back.outputs.has(kProducts) ? kProducts : kProjected];
  if (wants(kWeights)) {
    slopes[kWeights] = weights_gradient(settings.kind(), trail, given[kDropout], products);
  }
  if (wants(kBias)) slopes[kBias] = sum(products, {0, 1});
  return settings.inputs.list(slopes);
}

// Each cell once, and each option at least once.
std::vector<Settings> sample_settings() {
  return {forward_settings({.cell = Cell::lstm}, {}, false),
          forward_settings({.cell = Cell::simple, .reverse = true}, {kMask}, true),
          forward_settings({.cell = Cell::gru_reset_after}, {kMask}, true),
          forward_settings({.cell = Cell::gru_reset_before}, {kDropout}, false)};
}

Sample sample_of(const Settings& settings) {
  Sample sample{.attrs = settings};
  for (int role = 0; role <= kProducts; ++role) {
    if (!settings.inputs.has(role)) continue;
    const TensorSpec spec = spec_of(role, settings.rule.cell, {2, 3, 2}, DType::float32);
    sample.inputs.push_back(
        {spec.shape, spec.dtype, role == kMask ? 0.0 : -1.0, role == kMask ? 2.0 : 1.0});
  }
  return sample;
}

const Op kRecurrence = {
    .name = "rnn",
    .infer = infer,
    .reverse = reverse,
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
            samples.push_back(
                sample_of(gradient_settings(settings, settings.outputs.has(kSequence))));
          }
          return samples;
        },
};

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
          .trail = {outputs.out(at, kGates), outputs.out(at, kPrevious), outputs.out(at, kExtra)}};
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
          .initial_c = outputs.out(at, kC)};
}

template <auto kPlan, auto kArrays>
Kernel bind(const Signature& signature) {
  const auto& settings = signature.attrs.as<Settings>();
  const TensorSpec& gates = signature.inputs[gates_position(settings)];
  if (gates.dtype != DType::float32) return {};
  const kernels::RecurrenceShape sizes = sizes_of(settings, gates.shape);
  const std::shared_ptr pass = kPlan(settings.rule, sizes);
  const int result = settings.outputs.position(settings.outputs.has(kGates) ? kGates : kProjected);
  return {.run =
              [pass, settings](const Buffers& at) {
                const Roles& inputs = settings.inputs;
                pass->run({inputs.in(at, kWeights), settings.packed, inputs.in(at, kDropout),
                           inputs.in<std::uint8_t>(at, kMask)},
                          kArrays(settings, at), at.scratch);
              },
          .scratch_bytes = pass->scratch_bytes(),
          .in_place = {{result, gates_position(settings)}},
          .flops = 2.0 * gates.shape.size() * sizes.units};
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

bool is_fused_activation(std::string_view name) {
  return recurrence::squash_named(name).has_value();
}

Recurred recur(const CellWeights& weights, const Tensor& projected,
               const std::vector<Tensor>& states, const RecurOptions& options) {
  using namespace recurrence;
  ByRole given;
  given[kProjected] = projected;
  given[kWeights] = weights.kernel;
  given[kBias] = weights.bias;
  given[kDropout] = weights.dropout;
  given[kMask] = options.mask;
  given[kH] = states.at(0);
  if (weights.kind == CellKind::lstm) given[kC] = states.at(1);
  const Settings settings =
      forward_settings({static_cast<Cell>(weights.kind), squash_named(options.activation).value(),
                        squash_named(options.recurrent_activation).value(), options.reverse},
                       Roles::defined_in(given), options.return_sequences);
  const ByRole results =
      settings.outputs.spread(apply_all(kRecurrence, settings.inputs.list(given), settings));
  Recurred recurred{results[kSequence], {results[kH]}};
  if (results[kC].defined()) recurred.states.push_back(results[kC]);
  return recurred;
}

}  // namespace cornu::detail
