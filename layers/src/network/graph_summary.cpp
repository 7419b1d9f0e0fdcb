#include "cornu/layers/internal/graph_summary.h"

#include <algorithm>

#include "core/layer_state.h"
#include "cornu/framework/internal/symbolic.h"
#include "network/layer_graph.h"

namespace cornu::detail {

std::vector<StepSummary> summarize_graph(const Network& network) {
  const LayerGraph graph(network.inputs(), network.outputs());
  std::vector<StepSummary> steps;
  const auto use = [&](LayerGraph::Source source, const Tensor& value) {
    std::vector<Shape>& shapes = steps[source.step].shapes;
    if (std::ssize(shapes) <= source.result)
      shapes.resize(source.result + 1, Shape::unknown_rank());
    shapes[source.result] = value.shape();
  };
  for (const LayerGraph::Step& step : graph.steps()) {
    StepSummary& shown = steps.emplace_back(StepSummary{.name = step.name});
    if (step.call != nullptr && !LayerState::of(*step.call->layer).is_op)
      shown.layer = step.call->layer;
    for (std::size_t i = 0; i < step.operands.size(); ++i) {
      const LayerGraph::Source source = step.operands[i];
      if (source.step < 0) continue;
      use(source, step.origin->inputs[i]);
      if (std::ranges::count(shown.sources, source.step) == 0) shown.sources.push_back(source.step);
    }
  }
  const std::vector<Tensor> outputs = graph.outputs().flatten();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const LayerGraph::Source source = graph.output_sources()[i];
    if (source.step < 0) continue;
    use(source, outputs[i]);
    steps[source.step].is_output = true;
  }
  for (StepSummary& step : steps) std::erase(step.shapes, Shape::unknown_rank());
  return steps;
}

}  // namespace cornu::detail
