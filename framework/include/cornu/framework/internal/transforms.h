#pragma once

#include <vector>

#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

/// Runs `code` on `inputs`, and returns its results followed by their tangents, given those of the
/// inputs. Undefined stands for zero on both sides. Enclosing tapes see all of it.
std::vector<Tensor> jacobian_vector_product(FlatFunction code, Inputs inputs, Inputs tangents);

/// The jvp of one op, by whichever rule it has: its own, its partials, its linearity or its
/// decomposition.
Tensors apply_jvp(const Call& call, Inputs tangents);

/// Tensors of which those marked `batched` have an extra first axis, as under vmap.
struct Batched {
  std::vector<Tensor> values;
  Flags batched;

  /// Value `index` with that axis, of size `count`, whether or not it had one.
  Tensor stacked(std::size_t index, std::int64_t count) const;
};

/// The vmap of a graph. What depends on no `batched` input is computed once, and is not batched.
Batched interpret_batched(const Graph& graph, Inputs inputs, const Flags& batched);

/// The vmap of one op: by its own rule, as an elementwise op, by its decomposition, or else entry
/// by entry. At least one input is batched, and so are all outputs.
Tensors apply_vmap(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs);

}  // namespace cornu::detail
