#pragma once

#include "cornu/framework/internal/graph.h"

// The CPU's own passes, in the order in which they run. Fusion follows them.

namespace cornu::detail::cpu {

/// Lowers float32 matmuls, convolutions, batch normalizations and max poolings to the CPU's own
/// ops, fuses epilogues and prepacks weights. Invariant values must be marked.
void select_kernels(Graph& graph);

/// Batch tiling: makes runs of nodes on large batches work on one tile of the batch at a time, in
/// each core's cache.
void tile_batches(Graph& graph);

}  // namespace cornu::detail::cpu
