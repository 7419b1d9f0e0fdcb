#include "cornu/framework/internal/realtime_plan.h"

#include <algorithm>

#include "cornu/base/fork_guard.h"
#include "cornu/base/single_thread_scope.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/variable_body.h"

namespace cornu::detail {
namespace {

Executable compiled_for_one_thread(const Trace& trace) {
  const base::SingleThreadScope one_thread;
  return {trace, cpu_backend()};
}

Tensor value_on_host(const Variable& variable) {
  return placed_on(cpu_backend(), VariableBody::of(variable).pinned_value());
}

}  // namespace

RealtimePlan::RealtimePlan(const Trace& trace)
    : executable_(compiled_for_one_thread(trace)),
      argument_count_(trace.argument_count()),
      variables_(trace.reads),
      outputs_(trace.result_count()),
      workspace_(cpu_backend(), executable_.plan().workspace_bytes()) {
  // Touches each page here, so that `run` meets no page fault.
  std::fill_n(workspace_.data(), workspace_.bytes(), std::byte());
  for (const int read : trace.writes) {
    const Tensor value = value_on_host(variables_[read]);
    states_.push_back({read, value, Memory(cpu_backend(), value.bytes().size())});
    outputs_.push_back(states_.back().memory.data());
  }
  reset_state();
  refresh();
}

void RealtimePlan::run(std::span<const void* const> arguments, std::span<void* const> results) {
  if ((waiting_.load(std::memory_order_relaxed) & kIsNew) != 0) {
    running_ = waiting_.exchange(running_, std::memory_order_acq_rel) & ~kIsNew;
  }
  Snapshot& snapshot = snapshots_[running_];
  std::ranges::copy(arguments, snapshot.inputs.begin());
  std::ranges::copy(results, outputs_.begin());
  const base::SingleThreadScope one_thread;
  const base::FlushDenormals flush;
  executable_.plan().run(snapshot.inputs.data(), outputs_.data(), workspace_.data());
}

void RealtimePlan::reset_state() {
  for (const State& state : states_)
    std::ranges::copy(state.first_value.bytes(), state.memory.data());
}

void RealtimePlan::refresh() {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(filling_mutex_);
  Snapshot& snapshot = snapshots_[filling_];
  // Holding a value is a snapshot: the next write to it goes to new memory.
  snapshot.values.clear();
  snapshot.inputs.assign(argument_count_, nullptr);
  for (std::size_t read = 0; read < variables_.size(); ++read) {
    snapshot.values.push_back(executable_.uses_directly(read) ? value_on_host(variables_[read])
                                                              : Tensor());
  }
  {
    const base::SingleThreadScope one_thread;
    executable_.append_derived_weights(snapshot.values);
  }
  for (const Tensor& value : snapshot.values)
    snapshot.inputs.push_back(value.defined() ? address_of(value) : nullptr);
  for (const State& state : states_)
    snapshot.inputs[argument_count_ + state.read] = state.memory.data();
  filling_ = waiting_.exchange(filling_ | kIsNew, std::memory_order_acq_rel) & ~kIsNew;
}

}  // namespace cornu::detail
