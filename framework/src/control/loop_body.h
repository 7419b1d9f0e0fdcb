#pragma once

#include "control/subgraph.h"

namespace cornu::detail {

/// The traced body of a loop, in which the variables that it writes have joined the carry.
struct LoopBody {
  /// Traces `code`, which takes `carry` and then `entries`, and gives the carry and then any
  /// outputs. With `keep_history`, the carry that each step began with follows those.
  LoopBody(FlatFunction code, Inputs carry, std::span<const TensorSpec> entries, bool keep_history);

  /// The code's carry and outputs, given those of the loop's op. Writes the variables.
  List results_from(Inputs outputs) const;

  SubgraphPointer graph;  ///< Takes `initial`, the entries, then `invariants`.
  List initial;
  List invariants;
  std::vector<Variable> written;  ///< Their values end the carry.
  std::size_t output_count = 0;
};

}  // namespace cornu::detail
