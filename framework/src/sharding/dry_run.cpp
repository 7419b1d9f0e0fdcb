#include "cornu/framework/internal/dry_run.h"

#include <utility>

#include "cornu/framework/internal/shard.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/internal/transaction.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/scope.h"

namespace cornu::detail {
namespace {

constinit thread_local DryRun* current = nullptr;

/// Runs `step(rows)` with `dry_run` as this thread's.
void run_with(DryRun* dry_run, DryRun::Step step, const Tree& rows) {
  struct Restore {
    ~Restore() { current = outer; }
    DryRun* outer;
  };
  const Restore until_return{std::exchange(current, dry_run)};
  step(rows);
}

}  // namespace

DryRun::DryRun(Step step, const Tree& rows) {
  const Shard shard = Shard::current();
  // The dry run has a shard too, so that the step takes the same path as later. Only the first
  // process's rows count, so that all get the same sums.
  const ShardScope all_rows(
      {shard.group, 0, shard.total, shard.total, shard.is_padding || shard.first > 0});
  const auto record = [&](Inputs) {
    const Tensor repeated = mod(arange(shard.total), shard.rows);
    run_with(this, step, rows.map([&](const Tensor& x) { return gather(x, repeated); }));
    return std::vector<Tensor>();
  };
  if (is_tracing()) {
    trace({}, record);
  } else {
    const Transaction never_committed;
    record({});
  }
  is_recording_ = false;
}

bool DryRun::run(Step step, const Tree& rows) {
  for (auto& [scope, log] : by_scope_) log.next = 0;
  has_diverged_ = false;
  run_with(this, step, rows);
  return !has_diverged_;
}

bool DryRun::is_active() { return current != nullptr && Shard::current(); }

Shape DryRun::global_shape(const Shape& local) {
  return is_active() && local.is_known() && local.rank() > 0 ? current->resolve(local) : local;
}

Shape DryRun::resolve(const Shape& local) {
  ShapeLog& log = by_scope_[VariableScope::current()];
  if (is_recording_) return log.global.emplace_back(local);
  const std::size_t i = log.next++;
  if (i == log.local.size()) log.local.push_back(local);
  if (i >= log.global.size() || log.global[i].rank() != local.rank()) {
    has_diverged_ = true;
    return local;
  }
  has_diverged_ = has_diverged_ || log.local[i] != local;
  Shape global = log.global[i];
  // Eager code may take a size from its data, and then a shard can have the larger one.
  for (int axis = 0; axis < local.rank(); ++axis) {
    if (global[axis] < local[axis]) global = global.with(axis, local[axis]);
  }
  return global;
}

}  // namespace cornu::detail
