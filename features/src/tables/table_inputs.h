#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tables/sample_table.h"

// From a table's cells to the features that a model takes.

namespace cornu::detail {

/// The numbers or days in the column of a numeric feature.
const ParsedColumn& parsed_cells(SampleTable& table, const InputColumn& column);
/// A numeric feature in each row, before its origin is subtracted; NaN where there is none.
std::vector<double> amounts_of(SampleTable& table, const InputColumn& column);
/// The labels in each row. Those of a mixed column are its words.
Categories labels_of(SampleTable& table, const InputColumn& column);
/// The words and punctuation marks of a text, each once, as they come.
std::vector<std::string> distinct_words(std::string_view text);

/// Adds to the table's problems all that keeps its samples from giving these features.
void check_inputs(SampleTable& table, const std::vector<InputColumn>& columns);

/// The features of each sample, with notes on the cells that the model will not take as they are.
Tensor read_inputs(SampleTable& table, const std::vector<InputColumn>& columns);

}  // namespace cornu::detail
