#include "transforms/vectorized_loop.h"

#include <algorithm>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/internal/transforms.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/primitives/elementwise.h"

namespace cornu::detail {
namespace {

/// What `node` adds to or subtracts from `base`; -1 if it does something else.
ValueId increment_of(const Node& node, ValueId base) {
  const auto function = function_of(*node.op);
  if (function != base::Function::add && function != base::Function::subtract) return -1;
  if (node.inputs[0] == node.inputs[1]) return -1;
  if (node.inputs[0] == base) return node.inputs[1];
  return function == base::Function::add && node.inputs[1] == base ? node.inputs[0] : -1;
}

}  // namespace

VectorizedLoop::VectorizedLoop(Trace body) : body_(std::move(body)) {
  const Graph& graph = body_.graph;
  // Whether each value may differ between iterations.
  std::vector<bool> varies(graph.values.size());
  for (std::size_t i = 0; i < body_.argument_count(); ++i) varies[graph.inputs[i]] = true;
  for (std::size_t i = 0; i < body_.writes.size(); ++i) {
    varies[graph.inputs[input_position(i)]] = true;
  }
  for (const Node& node : graph.nodes) {
    const bool any = node.op->has(kEffect) ||
                     std::ranges::any_of(node.inputs, [&](ValueId id) { return varies[id]; });
    for (const ValueId output : node.outputs) varies[output] = any;
  }
  const Uses uses(graph);
  for (std::size_t i = 0; i < body_.writes.size(); ++i)
    changes_.push_back(classify(i, uses, varies));
}

std::size_t VectorizedLoop::input_position(std::size_t write) const {
  return body_.argument_count() + body_.captures.size() + body_.writes[write];
}

VectorizedLoop::Change VectorizedLoop::classify(std::size_t write, const Uses& uses,
                                                const std::vector<bool>& varies) const {
  const Graph& graph = body_.graph;
  const ValueId first = graph.inputs[input_position(write)];
  if (uses.only_reader(first) >= 0) {
    const Node& reader = graph.nodes[uses.only_reader(first)];
    if (reader.op == &kAssigned && reader.inputs[0] != first) return Change::overwrites;
  }
  ValueId value = graph.outputs[body_.result_count() + write];
  bool only_adds = true;
  bool adds_the_same = true;
  bool is_read = !uses.readers[value].empty() || std::ranges::count(graph.outputs, value) > 1;
  while (only_adds && value != first) {
    const Node& assignment = graph.nodes[uses.producer[value]];
    const ValueId total = assignment.inputs[0];
    value = assignment.inputs[1];
    const ValueId increment =
        uses.producer[total] < 0 ? -1 : increment_of(graph.nodes[uses.producer[total]], value);
    only_adds = increment >= 0;
    adds_the_same = adds_the_same && only_adds && !varies[increment];
    is_read = is_read || uses.only_reader(total) < 0 || uses.readers[value].size() > 2 ||
              uses.is_output[value];
  }
  if (only_adds && !is_read) return Change::accumulates;
  if (adds_the_same) return Change::counts;
  throw UsageError("each iteration would need the value that the one before leaves in \"",
                   body_.reads[body_.writes[write]].name(),
                   "\", so they cannot run at once. Call layers that keep moving statistics with "
                   "training = false, draw random numbers before a branch or loop, or use scan.");
}

Tensor VectorizedLoop::step_of(std::size_t write, std::vector<Tensor> inputs) const {
  Graph alone = body_.graph;
  alone.outputs = {alone.outputs[body_.result_count() + write]};
  for (Node& node : alone.nodes) {
    if (node.op->has(kEffect)) node.op = nullptr;
  }
  remove_dead_nodes(alone);
  Tensor& start = inputs[input_position(write)];
  start = zeros_like(start);
  return stop_gradient(interpret(alone, inputs)[0]);
}

std::vector<Tensor> VectorizedLoop::run(Inputs elements) const {
  const std::int64_t count = elements[0].dim(0);
  const std::vector<Tensor> given = body_.inputs_for(elements);
  Batched inputs{given, Flags(elements.size(), true)};
  inputs.batched.resize(given.size(), false);
  std::vector<Tensor> steps(changes_.size());
  for (std::size_t i = 0; i < changes_.size(); ++i) {
    Tensor& start = inputs.values[input_position(i)];
    if (changes_[i] == Change::accumulates) start = zeros_like(start);
    if (changes_[i] != Change::counts) continue;
    const Shape column = Shape{count} + Shape(Ints::repeat(1, start.rank()));
    steps[i] = step_of(i, given);
    start += reshape(arange(count, start.dtype()), column) * steps[i];
    inputs.batched[input_position(i)] = true;
  }

  const Batched outputs = interpret_batched(body_.graph, inputs.values, inputs.batched);
  std::vector<Tensor> results;
  for (std::size_t i = 0; i < outputs.values.size(); ++i) {
    results.push_back(outputs.stacked(i, count));
  }
  for (std::size_t i = 0; i < changes_.size(); ++i) {
    Tensor& last = results[body_.result_count() + i];
    const Tensor& start = given[input_position(i)];
    if (changes_[i] == Change::accumulates) {
      last = start + cast(sum(last, 0), start.dtype());
    } else if (changes_[i] == Change::counts) {
      last = start + steps[i] * count;
    } else {
      last = count > 0 ? last[-1] : start;
    }
  }
  return body_.results_from(std::move(results));
}

}  // namespace cornu::detail
