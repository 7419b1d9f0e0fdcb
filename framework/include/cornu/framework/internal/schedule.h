#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/graph.h"

namespace cornu::detail {

/// A trainable variable among a graph's inputs, so that profiles can count parameters by layer.
struct Parameter {
  int input;  ///< A position among the graph's inputs; in a `KernelInfo`, among the kernel's.
  /// The variable. Null in a plan that runs inside a kernel: the parameter is then the one that the
  /// enclosing kernel has at the same `input`.
  const void* identity;
  std::int64_t size;
};

/// How to compile a graph.
struct PlanOptions {
  /// Outputs that the caller may alias to an input, to update a variable in place.
  std::vector<InPlace> updates = {};
  std::vector<Parameter> parameters = {};
  bool optimize = true;  ///< If false, each op stays a kernel of its own.
  /// For profiles: how many runs each observed one counts as, where other threads do the rest.
  double copies = 1;
  /// Whether a run that throws must have made none of the `updates`.
  bool all_or_nothing = false;
};

/// Where a value's buffer is when a plan runs.
struct BufferLocation {
  enum class Kind : std::uint8_t { workspace, input, output, constant };

  Kind kind = Kind::workspace;
  std::size_t index = 0;  ///< An offset into the workspace, or a position in the other lists.
};

/// Describes one kernel for error messages and hooks.
struct KernelInfo {
  const Op* op = nullptr;
  std::string scope = {};
  std::vector<TensorSpec> inputs = {};
  std::vector<TensorSpec> outputs = {};
  double flops = 0;
  std::vector<Parameter> parameters = {};  ///< Those that it is the first to use.
  double copies = 1;                       ///< As in `PlanOptions`.
  std::string label = {};                  ///< As in `Kernel`.

  /// The label, or else the op's name.
  std::string_view op_name() const { return label.empty() ? op->name : label; }

  /// The scope and op, such as "dense1/relu".
  std::string name() const;
};

/// A graph's kernels in the order in which they run, and the location of every buffer.
struct Schedule {
  /// One bound kernel and the values that it works on.
  struct Task {
    Kernel kernel = {};
    KernelInfo info = {};
    SmallVector<ValueId, 4> inputs = {};  ///< A view is replaced by the value behind it.
    SmallVector<ValueId, 2> outputs = {};
    std::size_t scratch_offset = 0;
  };

  std::vector<Task> tasks;
  /// How many tasks, at the front, compute invariant values. No later task overwrites those.
  std::size_t invariant_tasks = 0;
  std::vector<BufferLocation> locations;  ///< By value.
  std::vector<Tensor> constants;
  std::size_t workspace_bytes = 0;
};

/// Binds the kernels of a lowered graph and plans its memory.
Schedule schedule(Graph graph, Backend& backend, KernelSelector select, const PlanOptions& options);

}  // namespace cornu::detail
