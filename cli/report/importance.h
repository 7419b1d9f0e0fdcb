#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "commands/training/validation.h"

namespace cornu::cli {

/// How much a model relies on a column.
struct Importance {
  std::string column;
  /// Of the loss, as a share of it, when the column's cells change rows at random.
  double rise = 0;
};

/// That of each column, on the trials' validation samples, the largest first; none unless the
/// samples come from a table.
std::vector<Importance> permutation_importance(std::span<const Trial> trials,
                                               std::int64_t batch_size);

}  // namespace cornu::cli
