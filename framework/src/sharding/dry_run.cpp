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

/// Runs `step(rows)` with `rehearsal` as this thread's.
void run_with(DryRun* rehearsal, DryRun::Step step, const Tree& rows) {
  struct Restore {
    ~Restore() { current = outer; }
    DryRun* outer;
  };
  const Restore until_return{std::exchange(current, rehearsal)};
  step(rows);
}

}  // namespace

DryRun::DryRun(Step step, const Tree& rows) {
  const Shard own = Shard::current();
  // With a shard, the step takes the course that it will take later. Only the first process's rows
  // count, so that all get the same sums.
  const ShardScope whole({own.group, 0, own.total, own.total, own.is_filler || own.first > 0});
  const auto rehearse = [&](Inputs) {
    const Tensor repeated = mod(arange(own.total), own.rows);
    run_with(this, step, rows.map([&](const Tensor& x) { return gather(x, repeated); }));
    return std::vector<Tensor>();
  };
  if (is_tracing()) {
    trace({}, rehearse);
  } else {
    const Transaction never_committed;
    rehearse({});
  }
  is_rehearsing_ = false;
}

bool DryRun::perform(Step step, const Tree& rows) {
  for (auto& [scope, questions] : by_scope_) questions.next = 0;
  has_strayed_ = false;
  run_with(this, step, rows);
  return !has_strayed_;
}

bool DryRun::is_in_use() { return current != nullptr && Shard::current(); }

Shape DryRun::whole_shape(const Shape& own) {
  return is_in_use() && own.is_known() && own.rank() > 0 ? current->answer(own) : own;
}

Shape DryRun::answer(const Shape& own) {
  Questions& questions = by_scope_[VariableScope::current()];
  if (is_rehearsing_) return questions.whole.emplace_back(own);
  const std::size_t i = questions.next++;
  if (i == questions.own.size()) questions.own.push_back(own);
  if (i >= questions.whole.size() || questions.whole[i].rank() != own.rank()) {
    has_strayed_ = true;
    return own;
  }
  has_strayed_ = has_strayed_ || questions.own[i] != own;
  Shape whole = questions.whole[i];
  // Eager code may take a size from its data, and then a shard can have the larger one.
  for (int axis = 0; axis < own.rank(); ++axis) {
    if (whole[axis] < own[axis]) whole = whole.with(axis, own[axis]);
  }
  return whole;
}

}  // namespace cornu::detail
