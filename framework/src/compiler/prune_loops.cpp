#include <algorithm>

#include "compiler/passes.h"
#include "control/attrs.h"

namespace cornu::detail {
namespace {

/// Filters a node's list and its body's matching list alike. The first `kept` entries always stay.
template <std::size_t Inline>
void filter(SmallVector<ValueId, Inline>& outer, std::vector<ValueId>& inner, std::size_t kept,
            FunctionRef<bool(std::size_t)> keep) {
  for (std::size_t i = kept; i < outer.size(); ++i) {
    if (!keep(i)) continue;
    outer[kept] = outer[i];
    inner[kept++] = inner[i];
  }
  outer.resize(kept);
  inner.resize(kept);
}

void prune_scan(Node& node, const std::vector<bool>& is_needed) {
  ScanAttrs attrs = node.attrs.as<ScanAttrs>();
  Graph body = attrs.body->graph();
  filter(node.outputs, body.outputs, attrs.carry_count,
         [&](std::size_t i) { return is_needed[node.outputs[i]]; });
  remove_dead_nodes(body);
  const Uses uses(body);
  const std::size_t first_invariant = attrs.carry_count + attrs.xs_count;
  filter(node.inputs, body.inputs, attrs.carry_count, [&](std::size_t i) {
    const bool is_used = uses.is_output[body.inputs[i]] || !uses.readers[body.inputs[i]].empty();
    if (!is_used && i < first_invariant) --attrs.xs_count;
    return is_used;
  });
  attrs.body = std::make_shared<const Subgraph>(Subgraph::to_run(std::move(body)));
  node.attrs = attrs;
}

}  // namespace

void prune_loops(Graph& graph) {
  std::vector<bool> is_needed(graph.values.size());
  for (const ValueId output : graph.outputs) is_needed[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool is_live =
        node->op->has(kEffect) ||
        std::ranges::any_of(node->outputs, [&](ValueId id) -> bool { return is_needed[id]; });
    if (!is_live) continue;
    if (node->attrs.get_if<ScanAttrs>() != nullptr) prune_scan(*node, is_needed);
    for (const ValueId input : node->inputs) is_needed[input] = true;
  }
  remove_dead_nodes(graph);
}

}  // namespace cornu::detail
