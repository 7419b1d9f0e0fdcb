#pragma once

#include <cstdint>
#include <vector>

namespace cornu::cli {

/// Which samples --validation-split takes.
enum class Holdout : std::uint8_t {
  last,
  first,   ///< For a table with the latest row on top.
  random,  ///< The same each time. For what may be sorted by class, as tables and folders often
           ///< are.
};

/// The indices of the samples to train on, and of those to validate on; both ascending.
struct SplitIndices {
  std::vector<std::int64_t> training;
  std::vector<std::int64_t> validation;
};

/// Holds out a `share` of `count` samples, which may be 0. Throws `ValueError` if none would be
/// left.
SplitIndices split_indices(std::int64_t count, double share, Holdout holdout);

}  // namespace cornu::cli
