#pragma once

#include <cstdint>

#include "cornu/data/dataset.h"

namespace cornu::detail {

/// Picks the rows of each batch for one of the `count` ranks of a data-parallel run.
struct BatchSharder {
  std::int64_t index = 0;
  std::int64_t count = 1;

  /// Consecutive rows of a batch.
  struct Rows {
    std::int64_t first;
    std::int64_t count;
    bool is_padding;  ///< The batch has no row for this rank, which gets row 0 as padding.
  };

  /// This rank's rows in a batch of `total`. The first ranks take the remainder, one row each.
  Rows rows_of(std::int64_t total) const;

  /// Turns each batch into the list {this rank's rows, size of the whole batch}. If the dataset
  /// ends in `batch`, and perhaps `prefetch`, the other ranks' rows are not read where they can be
  /// skipped.
  Dataset shard(const Dataset& batches) const;
};

}  // namespace cornu::detail
