#include <algorithm>
#include <map>
#include <unordered_map>

#include "compiler/fallback.h"
#include "compiler/passes.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/scope.h"

namespace cornu::detail {
namespace {

/// Larger constant expressions are left to fusion, which never stores a broadcast.
constexpr std::int64_t kLargestFolded = 8;

using OutputIds = decltype(Node::outputs);

bool is_small(const TensorSpec& spec) { return spec.shape.size() <= kLargestFolded; }

std::size_t hash_of(const Node& node) {
  std::size_t hash = std::hash<const Op*>()(node.op);
  for (const ValueId input : node.inputs) hash = hash * 1000003 + input;
  return hash;
}

class Lowering {
 public:
  explicit Lowering(KernelSelector select) : select_(select) {}

  Graph run(const Graph& source) && {
    for (const ValueId input : source.inputs) {
      graph_.inputs.push_back(graph_.add_value(source.spec(input)));
      graph_.values.back().invariant = source.values[input].invariant;
    }
    const OutputIds outputs = add_graph(source, graph_.inputs);
    graph_.outputs.assign(outputs.begin(), outputs.end());
    remove_dead_nodes(graph_);
    mark_invariant_values(graph_);
    return std::move(graph_);
  }

 private:
  OutputIds add_graph(const Graph& source, std::span<const ValueId> inputs) {
    std::vector<ValueId> renamed(source.values.size(), -1);
    for (std::size_t i = 0; i < inputs.size(); ++i) renamed[source.inputs[i]] = inputs[i];
    const auto rename = [&](ValueId id) {
      if (renamed[id] < 0) renamed[id] = add_constant(source.values[id].constant);
      return renamed[id];
    };
    for (const Node& old : source.nodes) {
      Node node{.op = old.op, .attrs = old.attrs, .scope = old.scope};
      for (const ValueId input : old.inputs) node.inputs.push_back(rename(input));
      Specs specs;
      for (const ValueId output : old.outputs) specs.push_back(source.spec(output));
      const OutputIds outputs = add_node(std::move(node), specs);
      for (std::size_t i = 0; i < outputs.size(); ++i) renamed[old.outputs[i]] = outputs[i];
    }
    OutputIds outputs;
    for (const ValueId output : source.outputs) outputs.push_back(rename(output));
    return outputs;
  }

  /// Equal small constants become one value, so that the nodes which read them can merge.
  ValueId add_constant(const Tensor& constant) {
    if (!is_small(constant.spec())) return graph_.add_value(constant.spec(), constant);
    std::string key(reinterpret_cast<const char*>(constant.bytes().data()),
                    constant.bytes().size());
    const auto [entry, is_new] = constants_.try_emplace(key + to_string(constant.spec()));
    if (is_new) entry->second = graph_.add_value(constant.spec(), constant);
    return entry->second;
  }

  /// Adds a node, unless it is an identity, a common subexpression or a constant.
  OutputIds add_node(Node node, const Specs& specs) {
    if (node.op->has(kView) && node.op != &kOptimizationBarrier) {
      if (graph_.spec(node.inputs[0]) == specs[0]) return {node.inputs[0]};
    }
    if (node.op->has(kEffect)) return add_distinct_node(node, specs);
    const std::size_t hash = hash_of(node);
    for (auto [same, end] = seen_.equal_range(hash); same != end; ++same) {
      const Node& other = same->second;
      if (other.op == node.op && other.inputs == node.inputs && other.attrs == node.attrs) {
        return other.outputs;
      }
    }
    node.outputs = constant_fold(node, specs);
    if (node.outputs.empty()) node.outputs = add_distinct_node(node, specs);
    return seen_.emplace(hash, std::move(node))->second.outputs;
  }

  OutputIds add_distinct_node(Node node, const Specs& specs) {
    std::vector<TensorSpec> inputs;
    for (const ValueId input : node.inputs) inputs.push_back(graph_.spec(input));
    if (needs_fallback({*node.op, inputs, specs, node.attrs})) {
      const VariableScope scope = VariableScope::at(node.scope);
      const Graph fallback = trace_pure(inputs, [&](Inputs placeholders) {
        const Tensors outputs = apply_fallback(*node.op, placeholders, specs, node.attrs);
        return std::vector<Tensor>(outputs.begin(), outputs.end());
      });
      return add_graph(fallback, node.inputs);
    }
    for (const TensorSpec& spec : specs) node.outputs.push_back(graph_.add_value(spec));
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }

  bool needs_fallback(const Signature& signature) const {
    const Op& op = signature.op;
    if (op.has(kView)) return false;
    if (op.has(kInlined)) return true;
    // Binding plans the whole kernel, so ask only where the answer leaves a choice.
    return has_fallback(signature) && has_work(signature) && !select_(signature);
  }

  /// The node's outputs as constants; none unless all inputs are constants and everything is small.
  OutputIds constant_fold(const Node& node, const Specs& specs) {
    if (node.op == &kOptimizationBarrier || node.op->has(kInlined) ||
        !std::ranges::all_of(specs, is_small))
      return {};
    Tensors inputs;
    for (const ValueId input : node.inputs) {
      inputs.push_back(graph_.values[input].constant);
      if (!inputs.back().defined() || !is_small(inputs.back().spec())) return {};
    }
    const Frame outside_any_trace;
    const DeviceScope on_the_host{Device()};
    OutputIds outputs;
    try {
      for (const Tensor& output : apply_all(*node.op, inputs, node.attrs)) {
        outputs.push_back(add_constant(output));
      }
    } catch (const ValueError&) {
      return {};  // The node may stand in a branch that never runs.
    }
    return outputs;
  }

  KernelSelector select_;
  Graph graph_;
  std::map<std::string, ValueId> constants_;
  std::unordered_multimap<std::size_t, Node> seen_;
};

}  // namespace

Graph lower(const Graph& graph, KernelSelector select) { return Lowering(select).run(graph); }

}  // namespace cornu::detail
