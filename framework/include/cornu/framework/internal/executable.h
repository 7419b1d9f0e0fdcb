#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "cornu/framework/internal/memory.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

class DerivedWeights;

/// The memory in which one caller runs executables. It grows to fit the largest of them.
class Workspace {
 private:
  friend class Executable;

  Memory memory_;
  std::uint64_t prepared_for_ = 0;  // An executable's id.
  std::uint64_t prepared_version_ = 0;
  std::vector<const void*> derived_;  // The addresses of its derived weights.
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<Tensor> copies_;      // Of variables on other devices.
  std::vector<Tensor> new_values_;  // Of written variables whose old values are still in use.
};

/// A compiled trace: a `Plan`, the variables that it reads and writes, and the weights that it
/// derives from them. The plan takes the arguments, the variables, then the derived weights.
class Executable {
 public:
  Executable(const Trace& trace, Backend& backend, bool optimize = true);

  const Plan& plan() const { return *plan_; }

  /// Whether the plan uses the variable at this position of `Trace::reads`, and not only weights
  /// that are derived from it. Such a variable is pinned.
  bool uses_directly(std::size_t read) const { return is_direct_[read]; }

  /// Appends the derived weights to `values`, computed from the variables as they are now.
  void append_derived_weights(std::vector<Tensor>& values) const;

  /// Runs on addresses in the back end's memory, and updates the variables: in place, unless a
  /// tensor that was read from one is still alive. After the first run in a `workspace`, and
  /// until a variable changes, it allocates nothing and takes no lock.
  void run(std::span<const void* const> arguments, std::span<void* const> results,
           Workspace& workspace) const;

 private:
  PlanOptions take_invariants(Graph& graph, Backend& backend);
  void connect_variables(Workspace& workspace) const;
  void prepare(Workspace& workspace) const;

  std::optional<Plan> plan_;
  std::uint64_t id_;
  std::vector<Variable> reads_;
  std::vector<bool> is_direct_;
  std::vector<int> writes_;
  std::vector<std::shared_ptr<DerivedWeights>> derived_;
  bool has_effects_;
  std::unique_ptr<Replayer> replayer_;
  std::vector<const VariableBody*> invariant_;
};

/// Chooses where a trace runs, as for an op on its arguments, variables and captures.
Backend& backend_for(const Trace& trace, Inputs arguments);

}  // namespace cornu::detail
