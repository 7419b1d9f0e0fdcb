#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/data/csv.h"

// Cutting delimited text into cells, and finding the table among them.

namespace cornu::detail {

/// Goes through the records of UTF-8 text, and passes over those whose cells are all empty.
class RecordReader {
 public:
  RecordReader(std::string file, std::string_view text, char delimiter)
      : file_(std::move(file)), rest_(text), delimiter_(delimiter) {}

  /// Moves to the next record, if there is one. Throws `io::Error` for a quote out of place.
  bool next();

  /// Without quotes and padding. Valid until `next`.
  const std::vector<std::string_view>& cells() const { return cells_; }
  /// The record's number, from 1, with the empty ones counted.
  std::int64_t row() const { return row_; }

 private:
  void skip_padding();
  std::string_view take_cell();
  std::string_view take_quoted_cell();
  std::string_view take_until_delimiter();
  [[noreturn]] void fail(std::string_view problem) const;

  std::string file_;
  std::string_view rest_;
  char delimiter_;
  std::int64_t row_ = 0;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;  // The cells that are no part of the text.
};

/// How a file delimits its cells, and where its table starts.
struct TableLayout {
  char delimiter = ',';
  std::int64_t first_row = 1;  ///< The header's, if there is one. Rows above it are a title.
  bool has_header = true;
};

/// Detects the layout from the first records. Throws `io::Error` if they are ambiguous.
TableLayout sniff_layout(const std::string& file, std::string_view text, const CsvOptions& options);

}  // namespace cornu::detail
