#pragma once

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/graph.h"

// The compiler's passes, in the order in which they run. Each keeps the graph's inputs, the number
// and meaning of its outputs, and a valid order of nodes.

namespace cornu::detail {

/// Replaces each op that `backend` has no kernel for by its fallback, drops identities, merges
/// equal nodes and folds small constants.
Graph lower(const Graph& graph, Backend& backend);

// Rewrites of products and convolutions.

/// Replaces groups of elementwise ops, casts, random draws and sums by `kFused` nodes, which read
/// through reshapes, slices and broadcasts. Steady values must be marked.
void fuse_elementwise(Graph& graph);

}  // namespace cornu::detail
