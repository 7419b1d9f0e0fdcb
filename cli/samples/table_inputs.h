#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "samples/sample_table.h"
#include "samples/table_columns.h"

namespace cornu::cli {

/// The columns to predict from: the model's own, or else those that suit it.
std::vector<InputColumn> find_inputs(const SampleTable& table,
                                     const std::vector<std::size_t>& targets);

/// Takes vocabularies and origins from the samples at the `training` indices.
void fit_inputs(const SampleTable& table, std::vector<InputColumn>& columns,
                std::span<const std::int64_t> training);

/// One number for each sample and column, with a note on how they were read.
Tensor read_inputs(const SampleTable& table, const std::vector<InputColumn>& columns);

}  // namespace cornu::cli
