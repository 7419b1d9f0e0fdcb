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

/// The first rows that show which of two ways a column is written in, or that leave it open.
struct Evidence {
  void add(std::int64_t row, std::optional<double> one_way, std::optional<double> other_way);

  std::optional<std::int64_t> for_one;
  std::optional<std::int64_t> for_other;
  std::optional<std::int64_t> open;
};

/// The text of a column's cells, end to end, and what it turned out to be.
struct CsvColumn {
  std::string_view operator[](std::int64_t row) const {
    const std::uint32_t start = row == 0 ? 0 : ends[row - 1];
    return std::string_view(text).substr(start, ends[row] - start);
  }
  /// Fills in the fields below, once all cells are there.
  void survey();

  std::string text;
  std::vector<std::uint32_t> ends;
  ColumnKind kind = ColumnKind::empty;
  Evidence decimal;  ///< One way is the point, and the other the comma.
  Evidence order;    ///< One way is the day first, and the other the month.
};

}  // namespace detail

struct CsvTable::Content {
  Content(const io::Bytes& bytes, const CsvOptions& options);

  void set_header(const std::vector<std::string_view>& cells, bool has_header);
  void add_row(const std::vector<std::string_view>& cells, std::int64_t number);
  void survey();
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
  std::vector<std::string> notes;
};

}  // namespace cornu
