#include "control/attrs.h"
#include "control/flat.h"
#include "control/loop_body.h"
#include "cornu/framework/ops.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

/// Splits a list that has one item for each of the op's inputs into its three groups.
template <typename T>
struct ScanInputs {
  ScanInputs(std::span<const T> all, const ScanAttrs& attrs)
      : carry(take_first(all, attrs.carry_count)),
        xs(take_first(all, attrs.xs_count)),
        invariants(all) {}

  std::span<const T> carry;
  std::span<const T> xs;
  std::span<const T> invariants;
};

/// The stacked tensors from which a derivative runs each step again: the carry before it, the `xs`,
/// then what it saved.
List recorded_steps(const Call& call) {
  const auto& attrs = call.attrs.as<ScanAttrs>();
  const std::size_t saved = attrs.body->saved_count();
  const Inputs history = call.outputs.last(attrs.carry_count + saved).first(attrs.carry_count);
  return joined({history, ScanInputs(call.inputs, attrs).xs, call.outputs.last(saved)});
}

Specs infer_scan(Inputs, const Attrs& attrs) {
  const auto& scan = attrs.as<ScanAttrs>();
  Specs specs = scan.body->output_specs();
  for (TensorSpec& spec : std::span(specs).subspan(scan.carry_count)) {
    spec.shape = spec.shape.inserting(0, scan.length);
  }
  return specs;
}

/// A scan in the opposite direction, which carries the cotangents of the carry and sums those of
/// the invariants.
Tensors scan_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto& attrs = call.attrs.as<ScanAttrs>();
  const ScanInputs inputs(call.inputs, attrs);
  Flags needs_grad = wanted;
  for (std::size_t i = 0; i < attrs.carry_count; ++i)
    needs_grad[i] = is_differentiable(call.inputs[i].dtype());
  const ScanInputs<bool> flags(needs_grad, attrs);

  const List carry =
      chosen(zero_filled(take_first(cotangents, attrs.carry_count), inputs.carry), flags.carry);
  const List sources = chosen(inputs.invariants, flags.invariants);
  const List sums = zero_filled(List(sources.size()), sources);
  const Flags given = which_are_defined(cotangents);

  const auto step = [&](Inputs rest) {
    const Inputs later = take_first(rest, carry.size());
    List totals = joined({take_first(rest, sums.size())});
    const List operands =
        joined({take_first(rest, attrs.carry_count + attrs.xs_count), inputs.invariants});
    const Inputs saved = take_first(rest, attrs.body->saved_count());
    const List seeds = joined({spread(later, flags.carry), spread(rest, given)});
    const List all = zero_filled(attrs.body->vjp(operands, saved, seeds, needs_grad), operands);
    const ScanInputs<Tensor> terms(all, attrs);
    for (std::size_t i = 0; const Tensor& term : chosen(terms.invariants, flags.invariants))
      totals[i++] += term;
    return joined({chosen(terms.carry, flags.carry), totals, chosen(terms.xs, flags.xs)});
  };
  const List all = flat_scan(step, joined({carry, sums}),
                             joined({recorded_steps(call), chosen(cotangents, given)}),
                             attrs.length, !attrs.reverse);
  Inputs results = all;
  const List of_carry = spread(take_first(results, carry.size()), flags.carry);
  const List of_invariants = spread(take_first(results, sums.size()), flags.invariants);
  return as_outputs(joined({of_carry, spread(results, flags.xs), of_invariants}));
}

Tensors scan_jvp(const Call& call, Inputs all_tangents) {
  const auto& attrs = call.attrs.as<ScanAttrs>();
  const ScanInputs inputs(call.inputs, attrs);
  const ScanInputs tangents(all_tangents, attrs);
  const Flags floating = which_are_floating(call.outputs);
  const auto carried = std::span(floating).first(attrs.carry_count);
  const Flags given = which_are_defined(tangents.xs);
  const List carry = chosen(zero_filled(tangents.carry, inputs.carry), carried);

  const auto step = [&](Inputs rest) {
    const List earlier = spread(take_first(rest, carry.size()), carried);
    const List operands =
        joined({take_first(rest, attrs.carry_count + attrs.xs_count), inputs.invariants});
    const Inputs saved = take_first(rest, attrs.body->saved_count());
    List terms = attrs.body->jvp(operands, saved,
                                 joined({earlier, spread(rest, given), tangents.invariants}));
    for (std::size_t i = 0; const TensorSpec& spec : attrs.body->output_specs()) {
      if (Tensor& term = terms[i++]; !term.defined()) term = zeros(spec.shape, spec.dtype);
    }
    return chosen(terms, floating);
  };
  const List xs = joined({recorded_steps(call), chosen(tangents.xs, given)});
  return as_outputs(spread(flat_scan(step, carry, xs, attrs.length, attrs.reverse), floating));
}

Tensors scan_vmap(Inputs all, const Flags& all_batched, const Attrs& any_attrs) {
  const auto& attrs = any_attrs.as<ScanAttrs>();
  const std::int64_t count = batch_size(all, all_batched);
  Flags batched = all_batched;
  List operands(all.begin(), all.end());
  for (std::size_t i = 0; i < attrs.carry_count + attrs.xs_count; ++i) {
    if (i < attrs.carry_count) {
      operands[i] = stacked_input(all, all_batched, i);
      batched[i] = true;
    } else if (batched[i]) {
      operands[i] = swapaxes(all[i], 0, 1);
    }
  }
  const ScanInputs<Tensor> inputs(operands, attrs);
  const auto step = [&](Inputs changing) {
    const Batched results =
        interpret_batched(attrs.body->graph(), joined({changing, inputs.invariants}), batched);
    List outputs;
    for (std::size_t i = 0; i < results.values.size(); ++i)
      outputs.push_back(results.stacked(i, count));
    return outputs;
  };
  List outputs = flat_scan(step, inputs.carry, inputs.xs, attrs.length, attrs.reverse);
  for (Tensor& stacked : std::span(outputs).subspan(attrs.carry_count))
    stacked = swapaxes(stacked, 0, 1);
  return as_outputs(outputs);
}

constexpr Op kScan = {
    .name = "scan",
    .traits = kAnyDType,
    .infer = infer_scan,
    .vjp = scan_vjp,
    .jvp = scan_jvp,
    .vmap = scan_vmap,
};
constexpr Op kScanWithEffects = with_effects(kScan);

List scan_eagerly(FlatFunction body, List carry, Inputs xs, std::int64_t length, bool reverse) {
  // One op with many outputs, whose gradient is one op too.
  std::vector<List> entries;
  for (const Tensor& x : xs) entries.push_back(unstack(x));
  std::vector<List> outputs;
  for (std::int64_t step = 0; step < length; ++step) {
    const std::int64_t position = reverse ? length - 1 - step : step;
    List arguments = carry;
    for (const List& x : entries) arguments.push_back(x[position]);
    const List all = body(arguments);
    Inputs results = all;
    carry = joined({take_first(results, carry.size())});
    if (step == 0) outputs.assign(results.size(), List(length));
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i][position] = results[i];
  }
  for (const List& output : outputs) carry.push_back(stack(output));
  return carry;
}

}  // namespace

List flat_scan(FlatFunction body, Inputs carry, Inputs xs, std::int64_t length, bool reverse) {
  // With no step to run, only a trace can tell the shapes of the outputs.
  if (!is_tracing() && length > 0) return scan_eagerly(body, joined({carry}), xs, length, reverse);
  std::vector<TensorSpec> entries = specs_of(xs);
  for (TensorSpec& entry : entries) entry.shape = entry.shape.without(0);
  const LoopBody loop(body, carry, entries, true);
  return loop.results_from(
      apply_all(loop.graph->has_effects() ? kScanWithEffects : kScan,
                joined({loop.initial, xs, loop.invariants}),
                ScanAttrs{loop.graph, loop.initial.size(), xs.size(), length, reverse}));
}

}  // namespace cornu::detail
