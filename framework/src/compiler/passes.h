#pragma once

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/graph.h"

// The compiler's passes, in the order in which they run. Each keeps the graph's inputs, the number
// and meaning of its outputs, and a valid order of nodes.

namespace cornu::detail {

/// Replaces each op that `backend` has no kernel for by its fallback, drops identities, merges
/// equal nodes and folds small constants.
Graph lower(const Graph& graph, Backend& backend);

/// Drops the stacked outputs of scans that nothing reads, such as the history that only a gradient
/// needs, and the inputs that their bodies then ignore.
void prune_loops(Graph& graph);

/// Gives float32 products and batch normalizations their epilogues, and packs weights ahead.
/// Steady values must be marked.
void rewrite_products(Graph& graph);

/// Has the weights of recurrences packed by a node of their own, where they are steady.
void pack_steady_recurrences(Graph& graph);

/// Makes runs of nodes on large batches work through one slice at a time, in each core's cache.
void slice_batches(Graph& graph);

/// Replaces groups of elementwise ops, casts, random draws and sums by `kFused` nodes, which read
/// through reshapes, slices and broadcasts. Steady values must be marked.
void fuse_elementwise(Graph& graph);

/// Moves each node that is marked `OwnKernel::starts_early` up to the last of its producers.
void start_early(Graph& graph);

}  // namespace cornu::detail
