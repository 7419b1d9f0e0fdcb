#pragma once

#include <cstdint>
#include <vector>

namespace cornu::cli {

/// Which samples --validation-split takes: by default the last ones.
struct Holdout {
  /// The same choice each time. For what may be sorted by class, as tables and folders often are.
  bool is_random = false;
  std::vector<double> times = {};  ///< If there is one for each sample, the latest are taken.
};

/// The indices of the samples to train on, and of those to validate on; both ascending.
struct SplitIndices {
  std::vector<std::int64_t> training;
  std::vector<std::int64_t> validation;
};

/// Holds out a `share` of `count` samples, which may be 0. Throws `ValueError` if none would be
/// left.
SplitIndices split_indices(std::int64_t count, double share, const Holdout& holdout);

}  // namespace cornu::cli
