#include "control/attrs.h"
#include "control/flat.h"
#include "control/loop_body.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

/// Where the op's carry holds the number of finished iterations, which `flat_while` adds for the
/// vjp.
constexpr std::size_t kCounter = 1;

Specs specs_of_results(const Subgraph& body) {
  Specs specs = body.output_specs();
  specs.resize(body.result_count());
  return specs;
}

const Subgraph& differentiable_body(const Call& call) {
  const Subgraph& body = *call.attrs.as<WhileAttrs>().body;
  if (body.saved_count() > 0) {
    throw UnsupportedError(
        "while_loop: a derivative runs the body again, but this body takes values ",
        "from a host_function or an InfeedQueue. Use repeat or scan, which keep ",
        "those, or differentiate inside the body.");
  }
  return body;
}

/// The forward pass stores no states, since a plan cannot know the trip count. They are recomputed.
Tensors while_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const Subgraph& body = differentiable_body(call);
  Inputs invariants = call.inputs;
  const Inputs initial = take_first(invariants, body.result_count());
  Flags needs_grad = wanted;
  for (std::size_t i = 0; i < initial.size(); ++i)
    needs_grad[i] = is_differentiable(initial[i].dtype());
  const auto carried = std::span(needs_grad).first(initial.size());

  List seeds = joined({cotangents, List(invariants.size())});
  const auto step = [&](Inputs state) { return body.recompute(joined({state, invariants}), {}); };
  const auto visit = [&](Inputs rest) {
    const List operands = joined({take_first(rest, initial.size()), invariants});
    const List sums = spread(rest, needs_grad);
    List terms = zero_filled(body.vjp(operands, {}, Inputs(sums).first(carried.size()), needs_grad),
                             operands);
    for (std::size_t i = carried.size(); i < terms.size(); ++i) {
      if (needs_grad[i]) terms[i] += sums[i];
    }
    return chosen(terms, needs_grad);
  };
  const List sums = chosen(zero_filled(seeds, call.inputs), needs_grad);
  return as_outputs(
      spread(flat_rewind(call.outputs[kCounter], step, initial, visit, sums), needs_grad));
}

Tensors while_jvp(const Call& call, Inputs tangents) {
  const Subgraph& body = differentiable_body(call);
  Inputs invariants = call.inputs;
  const Inputs initial = take_first(invariants, body.result_count());
  const Flags floating = which_are_floating(initial);
  const List carried = chosen(zero_filled(take_first(tangents, initial.size()), initial), floating);
  const auto step = [&](Inputs rest) {
    const List operands = joined({take_first(rest, initial.size()), invariants});
    const List all =
        jacobian_vector_product([&](Inputs sources) { return body.recompute(sources, {}); },
                                operands, joined({spread(rest, floating), tangents}));
    Inputs terms = all;
    const Inputs state = take_first(terms, initial.size());
    return joined({state, chosen(zero_filled(terms, state), floating)});
  };
  const List last = flat_while(step, joined({initial, carried}));
  return as_outputs(spread(Inputs(last).subspan(initial.size()), floating));
}

/// Loops while any entry is active, and leaves the finished ones as they are.
Tensors while_vmap(Inputs inputs, const Flags& given, const Attrs& attrs) {
  const Subgraph& body = *attrs.as<WhileAttrs>().body;
  const std::int64_t count = batch_size(inputs, given);
  Flags batched = given;
  List initial;
  for (std::size_t i = 0; i < body.result_count(); ++i) {
    initial.push_back(stacked_input(inputs, given, i));
    batched[i] = true;
  }
  const auto with_predicate = [](List state) {
    state.insert(state.begin(), any(state[0]));
    return state;
  };
  const auto step = [&](Inputs carry) {
    const Inputs state = carry.subspan(1);
    const Batched results = interpret_active(
        state[0], body.graph(), joined({state, inputs.subspan(state.size())}), batched);
    List next;
    for (std::size_t i = 0; i < state.size(); ++i) {
      next.push_back(select_entries(state[0], results.stacked(i, count), state[i]));
    }
    return with_predicate(next);
  };
  const List last = flat_while(step, with_predicate(initial));
  return {last.begin() + 1, last.end()};
}

constexpr Op kWhile = {
    .name = "while_loop",
    .traits = kAnyDType,
    .infer = [](Inputs,
                const Attrs& attrs) { return specs_of_results(*attrs.as<WhileAttrs>().body); },
    .vjp = while_vjp,
    .jvp = while_jvp,
    .vmap = while_vmap,
};
constexpr Op kWhileWithEffects = with_effects(kWhile);

/// Replaces `state` by `step(state, remaining)` for each `remaining` from `count` - 1 down to 0.
List count_down(const Tensor& count, FunctionRef<List(Inputs, const Tensor&)> step, Inputs state) {
  const auto with_count = [](const Tensor& remaining, Inputs values) {
    return joined({List{remaining > 0, remaining}, values});
  };
  const auto body = [&](Inputs carry) {
    const Tensor remaining = carry[1] - 1;
    return with_count(remaining, step(carry.subspan(2), remaining));
  };
  const List last = flat_while(body, with_count(count, state));
  return {last.begin() + 2, last.end()};
}

/// Recomputes each state from the first. That takes quadratic time, but can be differentiated
/// again.
Tensors decompose_rewind(Inputs inputs, const Attrs& attrs) {
  const Graph& step = attrs.as<RewindAttrs>().step->graph();
  const Graph& visit = attrs.as<RewindAttrs>().visit->graph();
  const Tensor count = take_first(inputs, 1)[0];
  const Inputs first = take_first(inputs, step.outputs.size());
  const Inputs step_invariants = take_first(inputs, step.inputs.size() - first.size());
  const Inputs sums = take_first(inputs, visit.outputs.size());
  const auto advance = [&](Inputs state, const Tensor&) {
    return interpret(step, joined({state, step_invariants}));
  };
  const auto go_back = [&](Inputs totals, const Tensor& position) {
    return interpret(visit, joined({count_down(position, advance, first), totals, inputs}));
  };
  return as_outputs(count_down(count, go_back, sums));
}

constexpr Op kRewind = {
    .name = "rewind",
    .traits = kAnyDType,
    .infer = [](Inputs,
                const Attrs& attrs) { return specs_of_results(*attrs.as<RewindAttrs>().visit); },
    .decompose = decompose_rewind,
};
constexpr Op kRewindWithEffects = with_effects(kRewind);

}  // namespace

List flat_while(FlatFunction body, Inputs carry) {
  if (!is_tracing()) {
    List state = joined({carry});
    while (state[0].item<bool>()) state = body(state);
    return state;
  }
  const auto with_counter = [](List state, const Tensor& counter) {
    state.insert(state.begin() + kCounter, counter);
    return state;
  };
  const auto without_counter = [](Inputs state) {
    return joined({state.first(kCounter), state.subspan(kCounter + 1)});
  };
  const auto counting = [&](Inputs state) {
    return with_counter(body(without_counter(state)), state[kCounter] + 1);
  };
  const LoopBody loop(counting, with_counter(joined({carry}), scalar_tensor(0, DType::int64)), {},
                      false);
  const Tensors outputs =
      apply_all(loop.graph->has_effects() ? kWhileWithEffects : kWhile,
                joined({loop.initial, loop.invariants}), WhileAttrs{loop.graph});
  return without_counter(loop.results_from(outputs));
}

List flat_rewind(const Tensor& count, FlatFunction step, Inputs state, FlatFunction visit,
                 Inputs sums) {
  if (!is_tracing()) {
    std::vector<List> states;
    for (auto i = count.item<std::int64_t>(); i > 0; --i) {
      states.push_back(states.empty() ? joined({state}) : step(states.back()));
    }
    List totals = joined({sums});
    for (; !states.empty(); states.pop_back()) totals = visit(joined({states.back(), totals}));
    return totals;
  }
  const Trace stepping = trace(specs_of(state), step);
  const Trace visiting = trace(specs_of(joined({state, sums})), visit);
  const RewindAttrs attrs{std::make_shared<const Subgraph>(stepping.graph),
                          std::make_shared<const Subgraph>(visiting.graph)};
  const List inputs = joined({{&count, 1}, stepping.inputs_for(state), visiting.inputs_for(sums)});
  return joined(
      {apply_all(attrs.visit->has_effects() ? kRewindWithEffects : kRewind, inputs, attrs)});
}

}  // namespace cornu::detail
