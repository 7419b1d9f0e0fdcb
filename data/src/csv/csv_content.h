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
  void infer_types(const std::string& given_date_format);

  std::string text;
  std::vector<std::uint32_t> ends;
  ColumnKind kind = ColumnKind::empty;
  std::string unit;         ///< The one that all its numbers have, but perhaps for 0; else empty.
  std::string date_format;  ///< The one that decides how its dates are read, if `order` does not.
  bool has_given_date_format = false;  ///< Whether that is the one of `CsvOptions`.
  FormatEvidence decimal;              ///< The first format has a point, and the second a comma.
  FormatEvidence order;  ///< The first format begins with the day, the second with the month.
};

}  // namespace detail

struct CsvTable::Content {
  Content(const io::Bytes& bytes, const CsvOptions& options);
  Content(std::string name, const CsvOptions& options);

  /// The table's text in UTF-8. Enters in `given` what a workbook decides.
  io::Bytes text_of(const io::Bytes& bytes);
  void set_header(const std::vector<std::string_view>& cells, bool has_header);
  void add_row(const std::vector<std::string_view>& cells, std::int64_t number);
  void add_bad_row(const std::string& problem);
  /// Once all rows are there. Throws for bad rows, unless they are to be skipped.
  void finish();
  void infer_types();
  /// Throws `ValueError` if there is no such column.
  const detail::CsvColumn& at(std::size_t column) const;

  std::string file;
  CsvOptions given;
  std::string encoding = "UTF-8";
  bool is_workbook = false;
  char delimiter = ',';
  std::optional<char> usual_decimal;  ///< The one that all columns with any evidence agree on.
  std::vector<std::string> names;
  std::unordered_multimap<std::string, std::size_t> by_folded_name;
  std::vector<detail::CsvColumn> columns;
  std::vector<std::int64_t> row_numbers;
  std::vector<std::int64_t> empty_rows;
  std::vector<std::string> notes;
  std::vector<std::string> bad_rows;  ///< The first few.
  std::int64_t bad_row_count = 0;
};

}  // namespace cornu
