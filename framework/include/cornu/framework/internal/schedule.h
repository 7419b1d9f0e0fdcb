#pragma once

#include <vector>

#include "cornu/framework/internal/plan.h"

namespace cornu::detail {

/// A graph's kernels in the order in which they run, with a place for every buffer.
struct Schedule {
  struct Task {
    Kernel kernel = {};
    StepInfo info = {};
    SmallVector<ValueId, 4> inputs = {};  ///< With views resolved to the values that they show.
    SmallVector<ValueId, 2> outputs = {};
    std::size_t scratch_offset = 0;
  };

  std::vector<Task> tasks;
  std::size_t steady_tasks = 0;  ///< They come first, and no later task overwrites what it needs.
  std::vector<Place> places;     ///< By value.
  std::vector<Tensor> constants;
  std::size_t workspace_bytes = 0;
};

/// Binds the kernels of a lowered graph and plans its memory.
Schedule schedule(Graph graph, Backend& backend, const PlanOptions& options);

}  // namespace cornu::detail
