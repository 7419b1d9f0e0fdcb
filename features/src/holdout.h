#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cornu/features/options.h"

namespace cornu::detail {

/// What decides which samples are held out. The first of these that is there does; with none, the
/// last samples are taken. Each span is empty or has a value for each sample.
struct SampleOrder {
  std::span<const std::int32_t> groups = {};   ///< Numbered from 0. Random ones are taken, whole.
  std::span<const double> times = {};          ///< The latest are taken.
  std::span<const std::int32_t> classes = {};  ///< Likewise. Each gives its share.
  bool is_random = false;
};

/// The indices of the samples to train on, and of those to validate on; both ascending.
struct SplitIndices {
  std::vector<std::int64_t> training = {};
  std::vector<std::int64_t> validation = {};
};

/// From 0 to below `count`.
std::vector<std::int64_t> all_indices(std::int64_t count);

/// Holds out some of `count` samples, the same each time. Throws `ValueError` if either part would
/// be empty, unless none are to be held out.
SplitIndices split_indices(std::int64_t count, const Holdout& holdout, const SampleOrder& order);

}  // namespace cornu::detail
