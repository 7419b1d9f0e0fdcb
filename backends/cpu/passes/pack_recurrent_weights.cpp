#include <utility>

#include "cornu/kernels/recurrence.h"
#include "cpu/ops.h"
#include "cpu/passes/passes.h"
#include "ops/primitives/rnn.h"

namespace cornu::detail::cpu {

void pack_invariant_recurrences(Graph& graph) {
  using namespace rnn;
  const std::size_t count = graph.nodes.size();
  for (std::size_t i = 0; i < count; ++i) {
    Node& node = graph.nodes[i];
    if (node.op != &kRnn) continue;
    RnnAttrs settings = node.attrs.as<RnnAttrs>();
    ValueId& input = node.inputs[settings.inputs.position(kRecurrentKernel)];
    const ValueId weights = input;
    if (settings.packed || !graph.values[weights].invariant) continue;
    const base::Cell cell = settings.rule.cell;
    input = graph.add_value({{kernels::packed_recurrent_size(cell, graph.spec(weights).shape[0])}});
    graph.values[input].invariant = true;
    settings.packed = true;
    node.attrs = settings;
    Node packing{&kPackRecurrentWeights, cell, {weights}, {input}, node.scope};
    graph.nodes.push_back(std::move(packing));
  }
  if (graph.nodes.size() > count) sort_nodes(graph);
}

}  // namespace cornu::detail::cpu
