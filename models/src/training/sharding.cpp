#include "training/sharding.h"

#include "cornu/data/internal/sharding.h"
#include "cornu/distribute/collectives.h"
#include "cornu/distribute/internal/replicas.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/transaction.h"

namespace cornu::detail {
namespace {

BatchSharder rank_sharder() { return {distribute::rank(), distribute::size()}; }

Shard shard_of(const Tree& element) {
  const std::int64_t total = element[1].scalar().whole();
  const BatchSharder::Rows rows = rank_sharder().rows_of(total);
  return {replicas(), rows.first, rows.count, total, rows.is_padding};
}

}  // namespace

Dataset shard_batches(const Dataset& batches) {
  return replicas() != nullptr ? rank_sharder().shard(batches) : batches;
}

LocalBatch::LocalBatch(const Tree& element)
    : rows_(replicas() != nullptr ? element[0] : element),
      scope_(replicas() != nullptr ? shard_of(element) : Shard()) {}

void ShardedStep::run(DryRun::Step step, const Tree& rows) {
  if (!Shard::current()) {
    Transaction all_or_nothing;
    step(rows);
    return all_or_nothing.commit();
  }
  const auto has_run = [&](DryRun& dry_run) {
    Transaction all_or_nothing;
    const bool has_diverged = !dry_run.run(step, rows);
    if (is_tracing() ? has_diverged : on_any_replica(has_diverged)) return false;
    all_or_nothing.commit();
    return true;
  };
  const std::string kind = concat(Shard::current().total, ' ', describe(rows));
  const auto known = is_tracing() ? dry_runs_.end() : dry_runs_.find(kind);
  if (known != dry_runs_.end() && has_run(known->second)) return;
  DryRun dry_run(step, rows);
  if (!has_run(dry_run)) {
    throw UsageError(
        "on several ranks, a step is first tried on a whole batch to see which random draws are "
        "for the samples, but this one then made other draws or updated other metrics. Let it "
        "branch "
        "on tensors and variables only, and on none that differ from rank to rank.");
  }
  if (!is_tracing()) dry_runs_.insert_or_assign(kind, std::move(dry_run));
}

}  // namespace cornu::detail
