#include "cornu/data/internal/sharding.h"

#include <algorithm>

#include "cornu/data/internal/rows.h"
#include "datasets/source.h"

namespace cornu::detail {

BatchSharder::Rows BatchSharder::rows_of(std::int64_t total) const {
  if (index >= total) return {0, 1, true};
  const std::int64_t rest = total % count;
  return {index * (total / count) + std::min(index, rest), total / count + (index < rest ? 1 : 0),
          false};
}

Dataset BatchSharder::shard(const Dataset& batches) const {
  if (SourcePtr own = batches.source_->sharded(*this)) return Dataset(std::move(own));
  return batches.map(
      [sharder = *this](const Tree& batch) { return shard_of_batch(batch, sharder); });
}

Tree shard_of_batch(const Tree& batch, BatchSharder sharder) {
  const std::int64_t total = row_count(batch);
  if (total == 0) throw ValueError("expected a batch to divide among the ranks, but it is empty.");
  const BatchSharder::Rows rows = sharder.rows_of(total);
  const auto on_host = std::make_shared<const Tree>(
      batch.map([](const Tensor& tensor) { return tensor.to(Device()); }));
  return {row_range(*on_host, rows.first, rows.count, on_host), total};
}

std::optional<Tree> Cursor::next_shard(std::int64_t size, bool drop_remainder,
                                       BatchSharder sharder) {
  const std::optional<Tree> batch = next_batch(size, drop_remainder);
  return batch ? std::optional(shard_of_batch(*batch, sharder)) : std::nullopt;
}

}  // namespace cornu::detail
