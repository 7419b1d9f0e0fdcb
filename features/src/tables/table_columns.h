#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cornu/data/csv.h"
#include "cornu/framework/config.h"

// How a model takes a table's columns, and how that is stored.

namespace cornu::detail {

/// What is made of a column's cells. A model's input holds its features in this order: first all
/// that are amounts, then labels, then words.
enum class Feature : std::uint8_t {
  numbers,
  dates,    ///< Days since 1970.
  hour,     ///< From 0 to 24.
  weekday,  ///< From 0 for Monday.
  season,   ///< Days since 1 January.
  labels,   ///< An id from 1. An empty cell and every other label is 0.
  words,    ///< Such ids for the known words, each once, and then 0.
};

/// The least and the greatest value of a feature.
struct Range {
  /// The same with a margin, within which a model may extrapolate. It clips all beyond.
  Range widened() const;

  double low = 0;
  double high = 0;
};

/// One feature of a model's input. A column may give several.
struct InputColumn {
  InputColumn(std::string column, Feature made);

  bool is_numeric() const { return feature < Feature::labels; }
  bool reads_dates() const { return is_numeric() && feature != Feature::numbers; }
  void set_vocabulary(std::vector<std::string> entries);

  std::string name;
  std::string folded_name;
  Feature feature;
  /// Whether the column has words among its amounts. It then gives those as labels too.
  bool is_mixed = false;
  std::int64_t width = 1;  ///< The numbers that it takes in the input.

  ColumnFormat format;
  double origin = 0;           ///< Subtracted from each value before it is rounded to float32.
  std::optional<Range> range;  ///< In training, without the origin, if the model clips by it.

  std::vector<std::string> vocabulary;
  std::unordered_map<std::string, std::int32_t> ids;  ///< A label's by its `category_key`.
};

Config to_config(const ColumnFormat& format);
/// The format of the column with this `name`, as an encoder's decisions have it.
ColumnFormat stored_format(const Config& decisions, const std::string& name);

Config to_config(const std::vector<InputColumn>& columns);
/// The features in an encoder's decisions, with their formats.
std::vector<InputColumn> columns_from(const Config& decisions);

}  // namespace cornu::detail
