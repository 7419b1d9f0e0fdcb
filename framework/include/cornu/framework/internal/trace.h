#pragma once

#include <span>
#include <utility>
#include <vector>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/graph.h"
#include "cornu/framework/variable.h"

namespace cornu::detail {

/// A function from a flat list of tensors to another: what tracing and the transforms work on.
using FlatFunction = FunctionRef<std::vector<Tensor>(Inputs)>;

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
  /// The flags that the code read, with the values that it saw.
  std::vector<std::pair<TracedFlag, bool>> guards;

  std::size_t argument_count() const {
    return graph.inputs.size() - captures.size() - reads.size();
  }
  std::size_t result_count() const { return graph.outputs.size() - writes.size(); }

  /// Whether it can be used again: its guards hold, and no capture belongs to a finished trace.
  bool still_holds() const;

  /// The graph's inputs. Reads the variables, and passes the guards on to an enclosing trace.
  std::vector<Tensor> inputs_for(Inputs arguments) const;

  /// The code's results, given the graph's outputs. Writes the variables.
  std::vector<Tensor> results_from(std::vector<Tensor> outputs) const;
};

/// Runs `code` on placeholders and records it. Nothing is computed, no variable changes, and no
/// outer tape sees anything. A variable that `code` creates may take its initial value from the
/// `example_inputs`.
Trace trace(std::span<const TensorSpec> arguments, FlatFunction code, Inputs example_inputs = {});

/// Traces code that uses no variable and no traced tensor but its arguments, such as an op's rule.
Graph trace_pure(std::span<const TensorSpec> arguments, FlatFunction code);

/// The shape and dtype of each tensor.
std::vector<TensorSpec> specs_of(Inputs tensors);

/// Returns input 0, but only after the other inputs have been computed. The compiler sees nothing
/// through it, so work that is recomputed from its result is not merged with the original, and does
/// not run early.
extern const Op kOptimizationBarrier;

}  // namespace cornu::detail
