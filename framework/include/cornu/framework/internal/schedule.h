#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/graph.h"

namespace cornu::detail {

/// A trainable variable among a graph's inputs, for profiles.
struct Parameter {
  int input;  ///< A position among the graph's inputs; in a `StepInfo`, among the kernel's.
  /// Null in a plan that runs inside a kernel: it stands for that kernel's, at the same `input`.
  const void* identity;
  std::int64_t size;
};

/// How a graph will be called, beyond which of its inputs are `Value::invariant`.
struct PlanOptions {
  std::vector<InPlace> updates = {};  ///< Outputs that a caller may give the address of an input.
  std::vector<Parameter> parameters = {};
  bool optimize = true;  ///< If false, each op stays a kernel of its own.
  double copies = 1;     ///< How many runs each watched one stands for: other threads do the rest.
  bool all_or_nothing = false;  ///< Whether a run that throws must have made none of the `updates`.
};

/// Where a kernel finds one of its inputs or outputs.
struct Place {
  enum class Kind : std::uint8_t { workspace, input, output, constant };

  Kind kind = Kind::workspace;
  std::size_t index = 0;  ///< An offset into the workspace, or a position in the other lists.
};

/// What is known about one run of a kernel, for errors and tools.
struct StepInfo {
  const Op* op = nullptr;
  std::string scope = {};
  std::vector<TensorSpec> inputs = {};
  std::vector<TensorSpec> outputs = {};
  double flops = 0;
  std::vector<Parameter> parameters = {};  ///< Those that it is the first to use.
  double copies = 1;                       ///< As in `PlanOptions`.

  /// The scope and op, such as "dense1/relu".
  std::string name() const;
};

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
  std::size_t invariant_tasks =
      0;                      ///< They come first, and no later task overwrites what it needs.
  std::vector<Place> places;  ///< By value.
  std::vector<Tensor> constants;
  std::size_t workspace_bytes = 0;
};

/// Binds the kernels of a lowered graph and plans its memory.
Schedule schedule(Graph graph, Backend& backend, KernelSelector select, const PlanOptions& options);

}  // namespace cornu::detail
