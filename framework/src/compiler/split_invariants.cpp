#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "compiler/passes.h"
#include "ops/primitives/array.h"

namespace cornu::detail {
namespace {

/// Copies nodes into an `InvariantPart`, and numbers its values in the order of their first use.
class PartWriter {
 public:
  /// `viewed` has the value behind each view, and `positions` the position of each input.
  PartWriter(const Graph& whole, std::span<const ValueId> viewed, std::span<const int> positions)
      : whole_(whole), viewed_(viewed), positions_(positions) {}

  void add(Node node) {
    for (ValueId& input : node.inputs) input = operand(input);
    for (ValueId& output : node.outputs) output = define(output);
    part_.graph.nodes.push_back(std::move(node));
  }

  InvariantPart finish(std::span<const ValueId> outputs) && {
    for (const ValueId output : outputs) part_.graph.outputs.push_back(renamed_.at(output));
    return std::move(part_);
  }

 private:
  ValueId define(ValueId value) {
    return renamed_[value] =
               part_.graph.add_value(whole_.spec(value), whole_.values[value].constant);
  }

  ValueId operand(ValueId value) {
    if (const auto known = renamed_.find(value); known != renamed_.end()) return known->second;
    if (viewed_[value] != value) {
      const ValueId source = operand(viewed_[value]);
      const ValueId view = define(value);
      part_.graph.nodes.push_back({&kReshape, whole_.spec(value).shape, {source}, {view}});
      return view;
    }
    const ValueId leaf = define(value);
    if (positions_[value] >= 0) {
      part_.graph.inputs.push_back(leaf);
      part_.sources.push_back(positions_[value]);
    }
    return leaf;
  }

  const Graph& whole_;
  std::span<const ValueId> viewed_;
  std::span<const int> positions_;
  InvariantPart part_;
  std::unordered_map<ValueId, ValueId> renamed_;
};

/// Whether `node` has a kernel, and makes invariant values.
bool computes_invariants(const Graph& graph, const Node& node) {
  return !node.op->has(kView) && !node.outputs.empty() && graph.values[node.outputs[0]].invariant;
}

/// The connected components of the nodes that compute invariant values, each in order. Two nodes
/// that merely read the same input are not connected.
std::map<int, std::vector<int>> invariant_components(const Graph& graph,
                                                     std::span<const ValueId> viewed) {
  std::vector<int> parents(graph.nodes.size(), -1);
  const auto root_of = [&](int node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  };
  std::vector<int> producers(graph.values.size(), -1);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    if (!computes_invariants(graph, node)) continue;
    parents[index] = index;
    for (const ValueId input : node.inputs) {
      if (const int producer = producers[viewed[input]]; producer >= 0)
        parents[root_of(producer)] = index;
    }
    for (const ValueId output : node.outputs) producers[output] = index;
  }
  std::map<int, std::vector<int>> components;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    if (parents[index] >= 0) components[root_of(index)].push_back(index);
  }
  return components;
}

}  // namespace

std::vector<InvariantPart> split_invariants(Graph& graph) {
  std::vector<ValueId> viewed(graph.values.size());
  std::iota(viewed.begin(), viewed.end(), 0);
  std::vector<bool> is_needed(graph.values.size());  // By what stays in the graph.
  for (const Node& node : graph.nodes) {
    if (node.op->has(kView)) {
      viewed[node.outputs[0]] = viewed[node.inputs[0]];
    } else if (!computes_invariants(graph, node)) {
      for (const ValueId input : node.inputs) is_needed[viewed[input]] = true;
    }
  }
  for (const ValueId output : graph.outputs) is_needed[viewed[output]] = true;
  std::vector<int> positions(graph.values.size(), -1);
  for (int position = 0; const ValueId input : graph.inputs) positions[input] = position++;

  std::vector<InvariantPart> parts;
  for (const auto& [root, members] : invariant_components(graph, viewed)) {
    PartWriter writer(graph, viewed, positions);
    std::vector<ValueId> outputs;
    for (const int member : members) {
      Node& node = graph.nodes[member];
      std::ranges::copy_if(node.outputs, std::back_inserter(outputs),
                           [&](ValueId output) -> bool { return is_needed[output]; });
      writer.add(std::exchange(node, {}));
    }
    if (outputs.empty()) continue;
    parts.push_back(std::move(writer).finish(outputs));
    graph.inputs.insert(graph.inputs.end(), outputs.begin(), outputs.end());
  }
  remove_dead_nodes(graph);
  return parts;
}

}  // namespace cornu::detail
