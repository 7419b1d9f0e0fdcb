#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "control/attrs.h"
#include "cornu/base/pool_choice.h"
#include "cornu/framework/internal/executable.h"
#include "cornu/framework/internal/shard.h"
#include "cornu/framework/support/tree_function.h"

namespace cornu::detail {

class Specialization;

/// What one caller of a graph function keeps from call to call, so that a replay allocates nothing.
struct CallBuffers {
  Workspace workspace;
  std::vector<const void*> arguments;
  std::vector<void*> results;
  std::vector<Tensor> copied_arguments;
  std::vector<Tensor> result_tensors;
  base::PoolChoice pool_choice;
  const Specialization* chosen_for = nullptr;  ///< Whose runs `pool_choice` has timed.
};

/// A graph function's body, traced for one kind of call and compiled when it first runs.
class Specialization {
 public:
  Specialization(const TreeFunction& body, std::span<const Tree> arguments);

  /// Whether this is a cache hit: tracing now, for `arguments`, would give the same graph.
  bool matches(std::span<const Tree> arguments) const;

  /// Whether it would match if the tensors among `arguments` had other sizes.
  bool matches_but_for_sizes(std::span<const Tree> arguments) const;

  /// How many elements its arguments have in all.
  std::int64_t argument_elements() const { return argument_elements_; }

  /// Names the first reason why it does not match `arguments`, for a warning.
  std::string difference(std::span<const Tree> arguments) const;

  /// Runs the compiled graph.
  Tree replay(std::span<const Tree> arguments, CallBuffers& buffers);

  /// Runs it as `BatchedCall::run` says.
  bool replay_batches(const Tree& first, std::int64_t count, std::span<std::byte* const> results,
                      CallBuffers& buffers);

  /// Adds the graph to the current trace, or runs it as one op for the current tapes to see.
  Tree apply(std::span<const Tree> arguments);

 private:
  const Executable& executable();
  base::PoolChoice& pool_choice(CallBuffers& buffers) const;
  bool is_in_same_setting(std::span<const Tree> arguments) const;
  bool is_on_same_devices(std::span<const Tree> arguments) const;

  TraceContext context_;
  Shard shard_ = Shard::current();
  bool unfused_;
  std::vector<Device> devices_;  // Of the arguments' leaves.
  std::vector<Tree> arguments_;  // This and `result_` hold the trace's placeholders.
  Tree result_;
  std::int64_t argument_elements_ = 0;
  Trace trace_;
  Backend* backend_;
  std::once_flag compile_once_;
  std::optional<Executable> executable_;
  std::once_flag wrap_once_;
  CalleePointer callee_;
};

}  // namespace cornu::detail
