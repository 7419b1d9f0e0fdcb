#pragma once

#include <cstdint>

#include "control/subgraph.h"
#include "cornu/framework/internal/transforms.h"

// Control flow on flat lists of tensors. Each function runs its code at once or, while tracing,
// traces it into an op, with whatever it captures, reads and writes. The rules of those ops are
// written with the same functions, so they nest and have derivatives in turn.

namespace cornu::detail {

/// Runs one of two branches. Both take no arguments, and give the same shapes and dtypes.
List flat_cond(const Tensor& predicate, FlatFunction if_true, FlatFunction if_false);

/// Loops over the first axis of `xs`. `body` takes the carry and one entry of each of `xs`, and
/// gives the carry and some outputs. Returns the last carry and the stacked outputs.
List flat_scan(FlatFunction body, Inputs carry, Inputs xs, std::int64_t length, bool reverse);

/// Replaces `carry` by `body(carry)` while its first tensor, a bool, is true.
List flat_while(FlatFunction body, Inputs carry);

/// The backward pass of a loop whose states were not stored. Recomputes `count` states, starting
/// from `state` and advancing by `step`. Then, from the last state to the first, replaces `sums` by
/// `visit(state, sums)`, and returns them. Neither code may write a variable, and `step` may have
/// no effect.
List flat_rewind(const Tensor& count, FlatFunction step, Inputs state, FlatFunction visit,
                 Inputs sums);

/// The vmap of `graph`, for a batch in which only the `active` entries take this branch or
/// iteration. The others get the inputs of an active one, so that they meet no index out of range
/// and no NaN that plain control flow would have avoided.
Batched interpret_active(const Tensor& active, const Graph& graph, Inputs inputs,
                         const Flags& batched);

/// For each entry of a batch, that of `a` where `condition` holds and that of `b` elsewhere.
Tensor select_entries(const Tensor& condition, const Tensor& a, const Tensor& b);

/// `inputs[index]` with a batch axis, whether or not it had one.
Tensor stacked_input(Inputs inputs, const Flags& batched, std::size_t index);

}  // namespace cornu::detail
