#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tables/sample_table.h"

// Deciding what a model gets of each column of its first table.

namespace cornu::detail {

/// One feature for each column that is worth having, apart from the `targets`.
std::vector<InputColumn> choose_columns(SampleTable& table,
                                        const std::vector<std::size_t>& targets);

/// Lets the columns of amounts have words such as "unknown" too, if the samples have any there.
void allow_words(SampleTable& table, std::vector<InputColumn>& columns);

/// Learns the vocabularies, origins and ranges from the `training` rows, adds the calendar features
/// that those call for, and puts all in the model's order.
void fit_columns(SampleTable& table, std::vector<InputColumn>& columns,
                 std::span<const std::int64_t> training);

/// Tells the user what became of each column that is an input.
void note_features(const DataRequest& request, const std::vector<InputColumn>& columns);

}  // namespace cornu::detail
