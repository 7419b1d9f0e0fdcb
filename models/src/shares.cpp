#include "shares.h"

#include "cornu/data/internal/shares.h"
#include "cornu/distribute/collectives.h"
#include "cornu/distribute/internal/replicas.h"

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

}  // namespace cornu::detail
