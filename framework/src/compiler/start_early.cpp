#include <algorithm>

#include "compiler/passes.h"
#include "cornu/framework/internal/custom_call.h"

namespace cornu::detail {

void start_early(Graph& graph) {
  auto earliest = graph.nodes.begin();
  for (auto node = earliest; node != graph.nodes.end(); ++node) {
    const auto* custom = node->op->has(kEffect) ? node->attrs.get_if<CustomCall>() : nullptr;
    if (custom == nullptr || !custom->starts_early) continue;
    const auto feeds_it = [&](const Node& earlier) {
      return std::ranges::find_first_of(earlier.outputs, node->inputs) != earlier.outputs.end();
    };
    auto place = node;
    while (place != earliest && !feeds_it(place[-1])) --place;
    std::rotate(place, node, node + 1);
    earliest = place + 1;
  }
}

}  // namespace cornu::detail
