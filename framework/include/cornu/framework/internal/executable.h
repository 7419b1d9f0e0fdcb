#pragma once

#include <cstdint>
#include <vector>

#include "cornu/framework/internal/memory.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

/// The memory in which one caller runs executables. It grows to fit the largest of them.
class Workspace {
 private:
  friend class Executable;

  Memory memory_;
  std::uint64_t prepared_for_ = 0;  // An executable's id.
  std::uint64_t prepared_version_ = 0;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<Tensor> copies_;      // Of variables on other devices.
  std::vector<Tensor> new_values_;  // Of written variables whose old values are still in use.
};

/// A compiled trace: a `Plan`, and the variables that it reads and writes.
class Executable {
 public:
  Executable(const Trace& trace, Backend& backend, bool optimize = true);

  const Plan& plan() const { return plan_; }

  /// Runs on addresses in the back end's memory, and updates the variables: in place, unless a
  /// tensor that was read from one is still alive. After the first run in a `workspace`, it
  /// allocates nothing and takes no lock.
  void run(std::span<const void* const> arguments, std::span<void* const> results,
           Workspace& workspace) const;

 private:
  void connect_variables(Workspace& workspace) const;
  void prepare(Workspace& workspace) const;

  Plan plan_;
  std::uint64_t id_;
  std::vector<Variable> reads_;
  std::vector<int> writes_;
  bool has_effects_;
  std::unique_ptr<Replayer> replayer_;
  std::vector<const VariableBody*> invariant_;
};

/// Chooses where a trace runs, as for an op on its arguments, variables and captures.
Backend& backend_for(const Trace& trace, Inputs arguments);

}  // namespace cornu::detail
