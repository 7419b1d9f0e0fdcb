#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "samples/data_request.h"

namespace cornu::cli {

/// A column that is one of a model's inputs.
struct InputColumn {
  std::string name;
  ColumnKind kind = ColumnKind::numbers;
  /// For text, the labels that are numbered from 1. Every other label, and an empty cell, is 0.
  std::vector<std::string> vocabulary = {};
  /// Subtracted from each value before it is rounded to float32.
  double origin = 0;
};

/// The columns that a list such as "a,b" names. A name that has a comma itself may stand alone.
std::vector<std::size_t> columns_named(const CsvTable& table, const std::string& names);

/// The columns that a model without stored names gets, with those of text last.
std::vector<InputColumn> choose_columns(const DataRequest& request, const CsvTable& table,
                                        const std::vector<std::size_t>& targets);

/// The most frequent labels in these `rows`.
std::vector<std::string> vocabulary_of(const Categories& labels,
                                       std::span<const std::int64_t> rows);

/// One of the `values` in these `rows` if they lie so close together, far from 0, that
/// float32 would blur their differences, as those of times; else 0.
double origin_of(std::span<const double> values, std::span<const std::int64_t> rows);

Config to_config(const ColumnFormat& format);
ColumnFormat format_from(const Config& config);

Config to_config(const std::vector<InputColumn>& columns);
std::vector<InputColumn> columns_from(const Config& config);

/// The layers that turn one number for each column, as in `rows`, into a model's features.
std::function<Tensor(const Tensor&)> preprocessing_for(const std::vector<InputColumn>& columns,
                                                       const Tensor& rows);

}  // namespace cornu::cli
