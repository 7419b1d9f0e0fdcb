#pragma once

#include "cornu/framework/internal/graph.h"

// Rewrites that run just before fusion, and save passes over memory.

namespace cornu::detail {

/// Turns `total + pad(part)` into an update of only that part of `total`. The gradients of n slices
/// of one tensor then take one pass over it, not n.
void add_slices_in_place(Graph& graph);

/// Passes an embedding's gradient to the optimizer's step as rows and indices, instead of
/// scattering it into a table of zeros first.
void keep_gradients_sparse(Graph& graph);

/// Recomputes a cheap value, such as `x - mean`, for each of its readers. Readers in different
/// fused kernels then all read `x`, and the value is never stored.
void rematerialize_cheap_values(Graph& graph);

}  // namespace cornu::detail
