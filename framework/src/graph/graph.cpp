#include "cornu/framework/internal/graph.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "cornu/framework/scope.h"

namespace cornu::detail {

ValueId Graph::add_value(TensorSpec spec, Tensor constant) {
  const bool invariant = constant.defined();
  values.push_back({std::move(spec), std::move(constant), invariant});
  return static_cast<ValueId>(values.size()) - 1;
}

Specs Graph::specs(std::span<const ValueId> ids) const {
  Specs each;
  for (const ValueId id : ids) each.push_back(spec(id));
  return each;
}

Uses::Uses(const Graph& graph)
    : producer(graph.values.size(), -1),
      readers(graph.values.size()),
      is_output(graph.values.size()) {
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const Node& node = graph.nodes[position];
    if (node.op == nullptr) continue;
    for (const ValueId input : node.inputs) {
      if (readers[input].empty() || readers[input].back() != position) {
        readers[input].push_back(position);
      }
    }
    for (const ValueId output : node.outputs) producer[output] = position;
  }
  for (const ValueId output : graph.outputs) is_output[output] = true;
}

int Uses::only_reader(ValueId value) const {
  return readers[value].size() == 1 && !is_output[value] ? readers[value][0] : -1;
}

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> is_needed(graph.values.size());
  for (const ValueId output : graph.outputs) is_needed[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->op == nullptr) continue;
    if (node->op->has(kEffect) ||
        std::ranges::any_of(node->outputs, [&](ValueId id) -> bool { return is_needed[id]; })) {
      for (const ValueId input : node->inputs) is_needed[input] = true;
    } else {
      node->op = nullptr;
    }
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.op == nullptr; });
}

void sort_nodes(Graph& graph) {
  std::erase_if(graph.nodes, [](const Node& node) { return node.op == nullptr; });
  const Uses uses(graph);
  std::vector<SmallVector<int, 2>> successors(graph.nodes.size());
  std::vector<int> waiting_for(graph.nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  int last_effect = -1;
  for (int position = 0; position < std::ssize(graph.nodes); ++position) {
    const auto follow = [&](int earlier) {
      if (earlier < 0) return;
      successors[earlier].push_back(position);
      ++waiting_for[position];
    };
    for (const ValueId input : graph.nodes[position].inputs) follow(uses.producer[input]);
    if (graph.nodes[position].op->has(kEffect)) follow(std::exchange(last_effect, position));
    if (waiting_for[position] == 0) ready.push(position);
  }
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  while (!ready.empty()) {
    const int position = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[position]));
    for (const int later : successors[position]) {
      if (--waiting_for[later] == 0) ready.push(later);
    }
  }
  if (sorted.size() != graph.nodes.size())
    throw Error("a compiler pass made a cycle in the graph.");
  graph.nodes = std::move(sorted);
}

void mark_invariant_values(Graph& graph) {
  for (Value& value : graph.values) value.invariant |= value.constant.defined();
  const auto is_invariant = [&](ValueId id) { return graph.values[id].invariant; };
  const auto size = [&](std::span<const ValueId> ids) {
    std::int64_t sum = 0;
    for (const ValueId id : ids) sum += graph.spec(id).shape.size();
    return sum;
  };
  for (const Node& node : graph.nodes) {
    if (node.op == nullptr) continue;
    // What is much larger than its inputs, like a broadcast, is cheaper to recompute than to read.
    const bool invariant =
        !node.op->has(kEffect) && std::ranges::all_of(node.inputs, is_invariant) &&
        (node.op->has(kCompilerOnly) || size(node.outputs) <= 2 * size(node.inputs) + 64);
    for (const ValueId output : node.outputs) graph.values[output].invariant = invariant;
  }
}

std::vector<Tensor> interpret(const Graph& graph, Inputs inputs) {
  std::vector<Tensor> values(graph.values.size());
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  const auto value_of = [&](ValueId id) {
    return values[id].defined() ? values[id] : graph.values[id].constant;
  };
  const Uses uses(graph);
  for (int position = 0; const Node& node : graph.nodes) {
    Tensors operands;
    for (const ValueId input : node.inputs) operands.push_back(value_of(input));
    const VariableScope scope =
        VariableScope::at(node.scope.empty() ? VariableScope::current() : node.scope);
    Tensors results = apply_all(*node.op, operands, node.attrs);
    for (std::size_t i = 0; i < results.size(); ++i)
      values[node.outputs[i]] = std::move(results[i]);
    for (const ValueId input : node.inputs) {
      if (uses.readers[input].back() == position && !uses.is_output[input]) values[input] = {};
    }
    ++position;
  }
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId output : graph.outputs) outputs.push_back(value_of(output));
  return outputs;
}

std::string name_of(const Node& node) {
  return concat(node.scope, node.scope.empty() ? "" : "/", node.op->name);
}

std::string to_string(const Graph& graph) {
  const auto listed = [&](std::span<const ValueId> ids, bool with_specs) {
    std::string text;
    for (const ValueId id : ids) {
      text += concat(text.empty() ? "" : ", ", graph.values[id].constant.defined() ? '#' : '%', id);
      if (with_specs) text += concat(' ', graph.spec(id));
    }
    return text;
  };
  std::string text = concat("inputs ", listed(graph.inputs, true), '\n');
  for (const Node& node : graph.nodes) {
    text += concat(listed(node.outputs, true), " = ", name_of(node), '(',
                   listed(node.inputs, false), ")\n");
  }
  return text + concat("outputs ", listed(graph.outputs, false), '\n');
}

}  // namespace cornu::detail
