#include <algorithm>

#include "control/attrs.h"
#include "control/flat.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

/// Runs `rule(branch, first_saved)` for the branch that the predicate of `call` selects.
/// `first_saved` is where that branch's saved values begin among the op's outputs.
template <typename Rule>
List by_branch(const Call& call, const Rule& rule) {
  const auto& branches = call.attrs.as<CondAttrs>().branches;
  const std::size_t first = branches[0]->result_count();
  return flat_cond(
      call.inputs[0], [&](Inputs) { return rule(*branches[0], first); },
      [&](Inputs) { return rule(*branches[1], first + branches[0]->saved_count()); });
}

Specs infer_cond(Inputs, const Attrs& attrs) {
  const auto& branches = attrs.as<CondAttrs>().branches;
  Specs specs = branches[0]->output_specs();
  const Specs other = branches[1]->output_specs();
  specs.append(std::span(other).last(branches[1]->saved_count()));
  return specs;
}

Tensors cond_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const Inputs inputs = call.inputs.subspan(1);
  const Flags own(wanted.begin() + 1, wanted.end());
  const List results = by_branch(call, [&](const Subgraph& branch, std::size_t first_saved) {
    const auto saved = [&](Inputs all) { return all.subspan(first_saved, branch.saved_count()); };
    const List seeds = joined({cotangents.first(branch.result_count()), saved(cotangents)});
    const List terms = branch.vjp(inputs, saved(call.outputs), seeds, own);
    return zero_filled(chosen(terms, own), chosen(inputs, own));
  });
  return as_outputs(spread(results, wanted));
}

Tensors cond_jvp(const Call& call, Inputs tangents) {
  const Flags floating = which_are_floating(call.outputs);
  const List results = by_branch(call, [&](const Subgraph& branch, std::size_t first_saved) {
    const Inputs saved = call.outputs.subspan(first_saved, branch.saved_count());
    List terms = branch.jvp(call.inputs.subspan(1), saved, tangents.subspan(1));
    terms.insert(terms.begin() + branch.result_count(), first_saved - branch.result_count(),
                 Tensor());
    terms.resize(call.outputs.size());
    return chosen(zero_filled(terms, call.outputs), floating);
  });
  return as_outputs(spread(results, floating));
}

Tensors cond_vmap(Inputs all, const Flags& all_batched, const Attrs& attrs) {
  const auto& branches = attrs.as<CondAttrs>().branches;
  const std::int64_t count = batch_size(all, all_batched);
  const Inputs inputs = all.subspan(1);
  const Flags batched(all_batched.begin() + 1, all_batched.end());
  const auto stacked = [&](const Batched& results) {
    List outputs;
    for (std::size_t i = 0; i < results.values.size(); ++i)
      outputs.push_back(results.stacked(i, count));
    return outputs;
  };
  if (!all_batched[0]) {
    const auto side = [&](int i) {
      return stacked(interpret_batched(branches[i]->graph(), inputs, batched));
    };
    return as_outputs(
        flat_cond(all[0], [&](Inputs) { return side(0); }, [&](Inputs) { return side(1); }));
  }
  const auto side = [&](const Subgraph& branch, const Tensor& active) {
    const auto run = [&](Inputs) {
      return stacked(interpret_active(active, branch.graph(), inputs, batched));
    };
    const auto skip = [&](Inputs) {
      List outputs;
      for (const TensorSpec& spec : branch.output_specs()) {
        outputs.push_back(zeros(spec.shape.inserting(0, count), spec.dtype));
      }
      return outputs;
    };
    return flat_cond(any(active), run, skip);
  };
  List outputs = side(*branches[0], all[0]);
  const List others = side(*branches[1], logical_not(all[0]));
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = select_entries(all[0], outputs[i], others[i]);
  return as_outputs(outputs);
}

constexpr Op kCond = {
    .name = "cond",
    .traits = kAnyDType,
    .infer = infer_cond,
    .vjp = cond_vjp,
    .jvp = cond_jvp,
    .vmap = cond_vmap,
};
constexpr Op kCondWithEffects = with_effects(kCond);

}  // namespace

List flat_cond(const Tensor& predicate, FlatFunction if_true, FlatFunction if_false) {
  if (predicate.has_values()) return predicate.item<bool>() ? if_true({}) : if_false({});
  const Trace traces[] = {trace({}, if_true), trace({}, if_false)};

  // A variable that only one branch writes passes through the other.
  std::vector<Variable> written;
  List old_values;
  for (const Trace& traced : traces) {
    for (const int position : traced.writes) {
      if (std::ranges::count(written, traced.reads[position]) > 0) continue;
      written.push_back(traced.reads[position]);
      old_values.push_back(read(written.back()));
    }
  }
  const List inputs = joined({old_values, traces[0].inputs_for({}), traces[1].inputs_for({})});

  CondAttrs attrs;
  std::size_t first_input = written.size();
  for (int side = 0; const Trace& traced : traces) {
    const auto run_branch = [&](Inputs all) {
      const List outputs =
          interpret(traced.graph, all.subspan(first_input, traced.graph.inputs.size()));
      List values = joined({all.first(written.size())});
      for (std::size_t i = 0; i < traced.writes.size(); ++i) {
        const auto slot = std::ranges::find(written, traced.reads[traced.writes[i]]);
        values[slot - written.begin()] = outputs[traced.result_count() + i];
      }
      return joined({values, Inputs(outputs).first(traced.result_count())});
    };
    attrs.branches[side++] =
        std::make_shared<const Subgraph>(trace_pure(specs_of(inputs), run_branch));
    first_input += traced.graph.inputs.size();
  }

  const bool has_effects = attrs.branches[0]->has_effects() || attrs.branches[1]->has_effects();
  const Tensors outputs =
      apply_all(has_effects ? kCondWithEffects : kCond, joined({{&predicate, 1}, inputs}), attrs);
  for (std::size_t i = 0; i < written.size(); ++i) written[i].assign(outputs[i]);
  return joined({Inputs(outputs).subspan(written.size(), traces[0].result_count())});
}

}  // namespace cornu::detail
