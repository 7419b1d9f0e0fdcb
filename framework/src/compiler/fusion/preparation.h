#pragma once

#include "cornu/framework/internal/graph.h"

// Rewrites that leave fused programs less memory to pass over.

namespace cornu::detail {

/// Turns `total + pad(part)` into an update of only that part of `total`. The gradients of n slices
/// of one tensor then take one pass over it, not n.
void add_slices_in_place(Graph& graph);

/// Lets an optimizer's step take an embedding's gradient as the rows that it came in, rather than
/// scattered into a table of zeros.
void keep_gradients_as_rows(Graph& graph);

/// Gives each reader of a cheap value, such as `x - mean`, its own copy of the computation. Readers
/// in different programs then all read `x`, and the value is never stored.
void repeat_cheap_values(Graph& graph);

}  // namespace cornu::detail
