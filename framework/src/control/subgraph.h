#pragma once

#include <memory>

#include "control/lists.h"
#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

/// A graph that an op holds, such as the body of a loop.
///
/// Derivatives run it a second time, which must repeat no effect. So the results of its effects are
/// saved: they are its last `saved_count` outputs, and `recompute` takes them back.
class Subgraph {
 public:
  explicit Subgraph(Graph graph);

  /// A subgraph that will never be differentiated, and so saves nothing.
  static Subgraph to_run(Graph graph);

  const Graph& graph() const { return graph_; }
  bool has_effects() const { return has_effects_; }
  std::size_t saved_count() const { return saved_count_; }
  std::size_t result_count() const { return graph_.outputs.size() - saved_count_; }
  Specs output_specs() const;

  /// The outputs once more, given the saved ones of the first run.
  List recompute(Inputs inputs, Inputs saved) const;

  /// A cotangent for each `wanted` input, given those of the outputs. Undefined means zero.
  List vjp(Inputs inputs, Inputs saved, Inputs cotangents, const Flags& wanted) const;

  /// A tangent for each output, given those of the inputs. Undefined means zero.
  List jvp(Inputs inputs, Inputs saved, Inputs tangents) const;

 private:
  Graph graph_;
  Graph without_effects_;  // Takes the inputs, then the saved outputs.
  std::size_t saved_count_ = 0;
  bool has_effects_ = false;
};

using SubgraphPointer = std::shared_ptr<const Subgraph>;

/// The variant of `op` for a graph with effects. It has no vmap rule, so a batch runs entry by
/// entry.
constexpr Op with_effects(Op op) {
  op.traits |= kEffect;
  op.vmap = nullptr;
  return op;
}

}  // namespace cornu::detail
