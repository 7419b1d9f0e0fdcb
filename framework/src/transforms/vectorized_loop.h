#pragma once

#include <cstdint>
#include <vector>

#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

/// The body of a loop over the first axis of its arguments, ready to run many iterations at once.
class VectorizedLoop {
 public:
  /// Throws `UsageError` if the iterations depend on each other in a way that needs a real loop.
  explicit VectorizedLoop(Trace body);

  /// Runs one iteration for each entry of `elements`, and stacks the results.
  std::vector<Tensor> run(Inputs elements) const;

 private:
  /// How the body changes a variable.
  enum class Change : std::uint8_t {
    counts,       ///< Adds the same in each iteration, as a random stream does.
    accumulates,  ///< Adds anything, and reads it for nothing else.
    overwrites,   ///< Never reads the earlier value.
  };

  Change classify(std::size_t write, const Uses& uses, const std::vector<bool>& varies) const;
  /// Where a written variable's first value is among the graph's inputs.
  std::size_t input_position(std::size_t write) const;
  /// What one iteration adds to a variable that `counts`.
  Tensor step_of(std::size_t write, std::vector<Tensor> inputs) const;

  Trace body_;
  std::vector<Change> changes_;  // One for each of the body's `writes`.
};

}  // namespace cornu::detail
