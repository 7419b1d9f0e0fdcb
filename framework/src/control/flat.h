#pragma once

#include <cstdint>

#include "control/subgraph.h"
#include "cornu/framework/internal/transforms.h"

// Control flow on flat lists of tensors. Each function runs its code at once or, while tracing,
// traces it into an op, with whatever it captures, reads and writes. The rules of those ops are
// written with the same functions, so they nest and have derivatives in turn.

namespace cornu::detail {

/// Both branches take no arguments and give tensors of the same shapes and dtypes.
List flat_cond(const Tensor& predicate, FlatFunction if_true, FlatFunction if_false);

/// `body` takes the carry and one entry of each of `xs`, and gives the carry and some outputs.
/// Returns the last carry and the stacked outputs.
List flat_scan(FlatFunction body, Inputs carry, Inputs xs, std::int64_t length, bool reverse);

/// Replaces `carry` by `body(carry)` while its first tensor, a bool, is true.
List flat_while(FlatFunction body, Inputs carry);

/// Makes `count` states, each the `step` of the one before and the first being `state`. Then goes
/// through them from the last, replacing `sums` by `visit(state, sums)`, and returns those.
/// Neither code may write a variable, and `step` may have no effect.
List flat_rewind(const Tensor& count, FlatFunction step, Inputs state, FlatFunction visit,
                 Inputs sums);

/// Batches `graph`, giving each entry of the batch that is not `active` the inputs of one that is,
/// so that it meets no index out of range and no NaN that plain control flow would have avoided.
Batched interpret_where(const Tensor& active, const Graph& graph, Inputs inputs,
                        const Flags& batched);

/// For each entry of a batch, that of `a` where `condition` holds and that of `b` elsewhere.
Tensor where_entry(const Tensor& condition, const Tensor& a, const Tensor& b);

/// `inputs[index]` with a batch axis, whether or not it had one.
Tensor stacked_input(Inputs inputs, const Flags& batched, std::size_t index);

}  // namespace cornu::detail
