#include "control/loop_body.h"

#include <algorithm>

#include "cornu/framework/operand.h"

namespace cornu::detail {

LoopBody::LoopBody(FlatFunction code, Inputs carry, std::span<const TensorSpec> entries,
                   bool keep_history) {
  std::vector<TensorSpec> specs = specs_of(carry);
  specs.insert(specs.end(), entries.begin(), entries.end());
  const Trace traced = trace(specs, code, carry);
  const List outside = traced.inputs_for({});

  Graph body = traced.graph;
  std::span<const ValueId> inputs = traced.graph.inputs;
  const auto append = [](std::vector<ValueId>& list, std::span<const ValueId> more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  body.inputs.clear();
  append(body.inputs, take_first(inputs, carry.size()));
  const std::span<const ValueId> entry_values = take_first(inputs, entries.size());

  initial = joined({carry});
  Flags is_invariant(outside.size(), true);
  for (const int position : traced.writes) {
    const std::size_t index = traced.captures.size() + position;
    is_invariant[index] = false;
    body.inputs.push_back(inputs[index]);
    initial.push_back(outside[index]);
    written.push_back(traced.reads[position]);
  }
  const std::vector<ValueId> history = body.inputs;
  append(body.inputs, entry_values);
  invariants = chosen(outside, is_invariant);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_invariant[i]) body.inputs.push_back(inputs[i]);
  }

  output_count = traced.result_count() - carry.size();
  const auto first_output = body.outputs.begin() + std::ssize(carry);
  std::rotate(first_output, first_output + output_count, body.outputs.end());
  if (keep_history) append(body.outputs, history);
  graph = std::make_shared<const Subgraph>(std::move(body));
}

List LoopBody::results_from(Inputs outputs) const {
  const Inputs carry = take_first(outputs, initial.size() - written.size());
  for (const Variable& variable : written) variable.assign(take_first(outputs, 1)[0]);
  return joined({carry, outputs.first(output_count)});
}

}  // namespace cornu::detail
