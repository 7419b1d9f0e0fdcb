#pragma once

#include <vector>

#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

/// Runs `code` on `inputs`, and returns its results followed by their tangents, given those of the
/// inputs. Undefined stands for zero on both sides. Enclosing tapes see all of it.
std::vector<Tensor> jacobian_vector_product(FlatFunction code, Inputs inputs, Inputs tangents);

/// Forward mode by whichever rule the op has: its own, its partials, its linearity or its
/// decomposition.
Tensors apply_jvp(const Call& call, Inputs tangents);

/// Tensors of which some have an extra first axis.
struct Batched {
  std::vector<Tensor> values;
  Flags batched;

  /// Value `index` with that axis, of size `count`, whether or not it had one.
  Tensor stacked(std::size_t index, std::int64_t count) const;
};

/// Applies the graph's nodes to a whole batch at once. What depends on no `batched` input is
/// computed once, and is not batched.
Batched interpret_batched(const Graph& graph, Inputs inputs, const Flags& batched);

/// Applies an op to a batch by its own rule, its being elementwise or its decomposition; failing
/// those, entry by entry. At least one input is batched, and so are all outputs.
Tensors apply_vmap(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs);

}  // namespace cornu::detail
