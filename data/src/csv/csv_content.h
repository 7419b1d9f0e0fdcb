#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cornu/data/csv.h"
#include "cornu/io/bytes.h"

namespace cornu {
namespace detail {

/// Evidence on which of two formats a column uses, such as a decimal point or a comma: the first
/// row that parses only in the one, only in the other, and differently in both.
struct FormatEvidence {
  /// Takes in the values that a cell has in each format, if any.
  void add(std::int64_t row, std::optional<double> first_format,
           std::optional<double> second_format);

  std::optional<std::int64_t> first_only;
  std::optional<std::int64_t> second_only;
  std::optional<std::int64_t> ambiguous;
};

/// The text of a column's cells, end to end, and what it turned out to be.
struct CsvColumn {
  std::string_view operator[](std::int64_t row) const {
    const std::uint32_t start = row == 0 ? 0 : ends[row - 1];
    return std::string_view(text).substr(start, ends[row] - start);
  }
  /// Infers the column's kind and gathers the evidence on its format, once all cells are there.
  void infer_types();

  std::string text;
  std::vector<std::uint32_t> ends;
  ColumnKind kind = ColumnKind::empty;
  std::string unit;        ///< The one that all its numbers have, but perhaps for 0; else empty.
  FormatEvidence decimal;  ///< The first format has a point, and the second a comma.
  FormatEvidence order;    ///< The first format begins with the day, the second with the month.
};

}  // namespace detail

struct CsvTable::Content {
  Content(const io::Bytes& bytes, const CsvOptions& options);

  void set_header(const std::vector<std::string_view>& cells, bool has_header);
  void add_row(const std::vector<std::string_view>& cells, std::int64_t number);
  void infer_types();
  /// Throws `ValueError` if there is no such column.
  const detail::CsvColumn& at(std::size_t column) const;

  std::string file;
  char delimiter = ',';
  std::optional<char> given_decimal;
  std::optional<char> usual_decimal;  ///< The one that all columns with any evidence agree on.
  std::vector<std::string> names;
  std::unordered_multimap<std::string, std::size_t> by_folded_name;
  std::vector<detail::CsvColumn> columns;
  std::vector<std::int64_t> row_numbers;
  std::vector<std::int64_t> empty_rows;
  std::vector<std::string> notes;
};

}  // namespace cornu
