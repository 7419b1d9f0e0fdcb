#pragma once

#include "cornu/framework/internal/graph.h"

// The CPU's own passes, in the order in which they run. Fusion follows them.

namespace cornu::detail::cpu {

/// Gives float32 products and batch normalizations their epilogues, and packs weights ahead.
/// Invariant values must be marked.
void select_kernels(Graph& graph);

/// Has the weights of recurrences packed by a node of their own, where they are invariant.
void pack_invariant_recurrences(Graph& graph);

/// Makes runs of nodes on large batches work through one slice at a time, in each core's cache.
void tile_batches(Graph& graph);

}  // namespace cornu::detail::cpu
