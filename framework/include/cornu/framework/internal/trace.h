#pragma once

#include <span>
#include <utility>
#include <vector>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/graph.h"
#include "cornu/framework/variable.h"

namespace cornu::detail {

/// Code over a flat list of tensors.
using Code = FunctionRef<std::vector<Tensor>(Inputs)>;

/// What a piece of code did, as a graph without variables and the means to connect it again.
///
///     Trace traced = trace(specs_of(arguments), code);
///     results = traced.results_from(interpret(traced.graph, traced.inputs_for(arguments)));
struct Trace {
  /// Takes the arguments, the captures, then the values of `reads`. Gives the results, then the new
  /// values of `writes`.
  Graph graph;
  std::vector<Tensor> captures;  ///< Tensors from outside the trace that the code used.
  std::vector<Variable> reads;   ///< Every variable that it read or wrote.
  std::vector<int> writes;       ///< Those that it wrote, as positions in `reads`.
  std::vector<std::pair<TracedFlag, bool>> assumptions;

  std::size_t argument_count() const {
    return graph.inputs.size() - captures.size() - reads.size();
  }
  std::size_t result_count() const { return graph.outputs.size() - writes.size(); }

  /// Whether the flags that it read are unchanged, and what it captured can still be used.
  bool still_holds() const;

  /// The graph's inputs. Reads the variables, and passes the assumptions on to an enclosing trace.
  std::vector<Tensor> inputs_for(Inputs arguments) const;

  /// The code's results, given the graph's outputs. Writes the variables.
  std::vector<Tensor> results_from(std::vector<Tensor> outputs) const;
};

/// Runs `code` on stand-ins and records it. Nothing is computed, no variable changes, and no tape
/// outside sees anything. `first_values`, the real arguments, can initialize new variables.
Trace trace(std::span<const TensorSpec> arguments, Code code, Inputs first_values = {});

/// The graph of `code` that uses no variable and no traced tensor but its arguments, such as a
/// rule.
Graph trace_pure(std::span<const TensorSpec> arguments, Code code);

std::vector<TensorSpec> specs_of(Inputs tensors);

/// Gives input 0 a new identity that exists only once the other inputs do. The compiler keeps it,
/// so nothing computed from it is merged with an equal computation or runs any earlier.
extern const Op kAfter;

}  // namespace cornu::detail
