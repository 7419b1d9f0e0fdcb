#include "training/sharding.h"

#include "cornu/data/internal/sharding.h"
#include "cornu/distribute/collectives.h"
#include "cornu/distribute/internal/replicas.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/transaction.h"

namespace cornu::detail {
namespace {

Share own_share() { return {distribute::rank(), distribute::size()}; }

Shard shard_of(const Tree& share) {
  const std::int64_t total = share[1].scalar().whole();
  const Share::Rows rows = own_share().rows_of(total);
  return {replicas(), rows.first, rows.count, total, rows.is_filler};
}

}  // namespace

Dataset own_shares(const Dataset& batches) {
  return replicas() != nullptr ? own_share().of(batches) : batches;
}

OwnRows::OwnRows(const Tree& share)
    : rows_(replicas() != nullptr ? share[0] : share),
      scope_(replicas() != nullptr ? shard_of(share) : Shard()) {}

void SharedSteps::run(DryRun::Step step, const Tree& rows) {
  if (!Shard::current()) {
    Transaction all_or_nothing;
    step(rows);
    return all_or_nothing.commit();
  }
  const auto has_performed = [&](DryRun& rehearsal) {
    Transaction all_or_nothing;
    const bool has_strayed = !rehearsal.perform(step, rows);
    if (is_tracing() ? has_strayed : on_any_replica(has_strayed)) return false;
    all_or_nothing.commit();
    return true;
  };
  const std::string kind = concat(Shard::current().total, ' ', describe(rows));
  const auto known = is_tracing() ? rehearsals_.end() : rehearsals_.find(kind);
  if (known != rehearsals_.end() && has_performed(known->second)) return;
  DryRun rehearsal(step, rows);
  if (!has_performed(rehearsal)) {
    throw UsageError(
        "on several ranks, a step is first tried on a whole batch to see which random draws are "
        "for "
        "the samples, but this one then made other draws or updated other metrics. Let it branch "
        "on tensors and variables only, and on none that differ from rank to rank.");
  }
  if (!is_tracing()) rehearsals_.insert_or_assign(kind, std::move(rehearsal));
}

}  // namespace cornu::detail
