#pragma once

#include "cornu/framework/internal/graph.h"
#include "cornu/framework/internal/kernel.h"

// The compiler's passes, in the order in which they run. Each keeps the graph's inputs, the number
// and meaning of its outputs, and a valid order of nodes.

namespace cornu::detail {

/// Replaces each op that `select` has no kernel for by its fallback. On the way it drops
/// identities, eliminates common subexpressions and folds small constants.
Graph lower(const Graph& graph, KernelSelector select);

/// Drops the stacked outputs of scans that nothing reads, such as the history that only a gradient
/// needs, and the inputs that their bodies then ignore.
void prune_loops(Graph& graph);

/// Replaces groups of elementwise ops, casts, random draws and sums by `kFused` nodes, which read
/// through reshapes, slices and broadcasts. Invariant values must be marked.
void fuse_elementwise(Graph& graph);

/// Hoists each node marked `CustomCall::starts_early` to just after its last producer, so that
/// communication overlaps the work that follows.
void start_early(Graph& graph);

/// A connected set of invariant nodes, as a graph of its own. The same nodes give the same graph,
/// whichever graph they came from.
struct InvariantPart {
  Graph graph;
  std::vector<int> sources;  ///< Its inputs, as positions among those of the whole graph.
};

/// Takes the invariant nodes out of `graph`, and returns them. Unlike other passes it adds inputs:
/// the outputs of each part in turn.
std::vector<InvariantPart> split_invariants(Graph& graph);

}  // namespace cornu::detail
