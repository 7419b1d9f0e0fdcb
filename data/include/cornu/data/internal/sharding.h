#pragma once

#include <cstdint>

#include "cornu/data/dataset.h"

namespace cornu::detail {

/// One of `count` processes that divide each batch among them.
struct Share {
  std::int64_t index = 0;
  std::int64_t count = 1;

  struct Rows {
    std::int64_t first;
    std::int64_t count;
    bool is_filler;  ///< There are too few for this process, which gets the first instead.
  };

  /// Its consecutive rows in a batch of `total`. The first processes get one more than the others.
  Rows rows_of(std::int64_t total) const;

  /// For each of `batches`, the list of its rows and the number of all rows. Where the dataset
  /// ends in `batch`, and perhaps `prefetch`, the other rows are not read if they can be skipped.
  Dataset of(const Dataset& batches) const;
};

}  // namespace cornu::detail
