#include "control/subgraph.h"

#include <algorithm>

#include "cornu/framework/internal/tape.h"
#include "cornu/framework/internal/transforms.h"

namespace cornu::detail {
namespace {

struct ReplayedAttrs {
  const Op* op;
  Attrs attrs;
  std::size_t input_count;

  bool operator==(const ReplayedAttrs&) const = default;
};

Inputs saved_outputs(Inputs inputs, const Attrs& attrs) {
  return inputs.subspan(attrs.as<ReplayedAttrs>().input_count);
}

Call original(const Call& call) {
  const auto& [op, attrs, input_count] = call.attrs.as<ReplayedAttrs>();
  return {*op, call.inputs.first(input_count), call.outputs, attrs};
}

/// Replaces an op with an effect when a graph runs again. It takes that op's inputs and then its
/// saved outputs, gives the latter, and has that op's derivatives.
constexpr Op kReplayed = {
    .name = "replayed",
    .traits = kInlined,
    .infer =
        [](Inputs inputs, const Attrs& attrs) {
          const std::vector<TensorSpec> specs = specs_of(saved_outputs(inputs, attrs));
          return Specs(specs.begin(), specs.end());
        },
    .vjp =
        [](const Call& call, Inputs cotangents, const Flags& wanted) {
          const Call first = original(call);
          const Flags own(wanted.begin(), wanted.begin() + first.inputs.size());
          Tensors results;
          if (std::ranges::count(own, true) > 0) results = apply_vjp(first, cotangents, own);
          results.resize(call.inputs.size());
          return results;
        },
    .jvp =
        [](const Call& call, Inputs tangents) {
          const Call first = original(call);
          const Inputs own = tangents.first(first.inputs.size());
          return std::ranges::any_of(own, &Tensor::defined) ? apply_jvp(first, own)
                                                            : Tensors(call.outputs.size());
        },
    .decompose =
        [](Inputs inputs, const Attrs& attrs) {
          const Inputs saved = saved_outputs(inputs, attrs);
          return Tensors(saved.begin(), saved.end());
        },
};

}  // namespace

Subgraph::Subgraph(Graph graph) : graph_(std::move(graph)) {
  has_effects_ =
      std::ranges::any_of(graph_.nodes, [](const Node& node) { return node.op->has(kEffect); });
  if (!has_effects_) return;
  without_effects_ = graph_;
  for (Node& node : without_effects_.nodes) {
    if (!node.op->has(kEffect)) continue;
    node.attrs = ReplayedAttrs{node.op, node.attrs, node.inputs.size()};
    node.op = &kReplayed;
  }
  remove_dead_nodes(without_effects_);
  for (Node& node : without_effects_.nodes) {
    if (node.op != &kReplayed || node.inputs.size() > node.attrs.as<ReplayedAttrs>().input_count)
      continue;
    for (const ValueId output : node.outputs) {
      node.inputs.push_back(without_effects_.add_value(graph_.spec(output)));
      without_effects_.inputs.push_back(node.inputs.back());
      without_effects_.outputs.push_back(output);
      graph_.outputs.push_back(output);
      ++saved_count_;
    }
  }
}

Subgraph Subgraph::to_run(Graph graph) {
  Subgraph subgraph{Graph()};
  subgraph.graph_ = std::move(graph);
  return subgraph;
}

Specs Subgraph::output_specs() const {
  Specs specs;
  for (const ValueId output : graph_.outputs) specs.push_back(graph_.spec(output));
  return specs;
}

List Subgraph::recompute(Inputs inputs, Inputs saved) const {
  return interpret(has_effects_ ? without_effects_ : graph_, joined({inputs, saved}));
}

List Subgraph::vjp(Inputs inputs, Inputs saved, Inputs cotangents, const Flags& wanted) const {
  return vector_jacobian_product([&](Inputs sources) { return recompute(sources, saved); }, inputs,
                                 cotangents, wanted);
}

List Subgraph::jvp(Inputs inputs, Inputs saved, Inputs tangents) const {
  const List both = jacobian_vector_product(
      [&](Inputs sources) { return recompute(sources, saved); }, inputs, tangents);
  return {both.begin() + std::ssize(graph_.outputs), both.end()};
}

}  // namespace cornu::detail
