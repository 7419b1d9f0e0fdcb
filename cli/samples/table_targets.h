#pragma once

#include <cstddef>
#include <vector>

#include "samples/sample_table.h"

namespace cornu::cli {

/// The columns to predict: those of --target, or else the model's. None if only predicting.
std::vector<std::size_t> find_targets(const SampleTable& table);

/// Gives these columns as classes or as amounts, and enters them in `description`. Rows without a
/// target cease to be samples.
Tensor read_targets(SampleTable& table, const std::vector<std::size_t>& targets,
                    DataDescription& description);

}  // namespace cornu::cli
