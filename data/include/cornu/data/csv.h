#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cornu {

/// Options of `CsvTable`. What is left out is told from the file.
struct CsvOptions {
  std::optional<char> delimiter = {};  ///< Between cells. ' ' is any run of spaces and tabs.
  std::optional<char> decimal = {};    ///< The decimal mark: '.' or ','.
  std::optional<bool> header = {};     ///< Without one, the columns are named "1", "2" and so on.
  std::string encoding = {};           ///< By iconv's name, such as "SHIFT_JIS".
  /// The encoding of a file that is not in Unicode. A short one shows too little of its own.
  std::string legacy_encoding = {};
  std::string date_format = {};  ///< As `strptime` takes it, such as "%d/%m/%y".
  std::string sheet = {};        ///< Of a workbook; by default the first that has cells.
  /// Whether rows with too few or too many cells go to `CsvTable::bad_rows`, and do not throw.
  bool skips_bad_rows = false;
};

/// What most cells of a column hold.
enum class ColumnKind : std::uint8_t { empty, numbers, dates, text };

/// How a column writes its values, as far as its table shows that.
struct ColumnFormat {
  char delimiter = ',';                  ///< The table's, which goes with a spreadsheet's locale.
  std::optional<char> decimal = {};      ///< The decimal mark: '.' or ','.
  std::string date_format = {};          ///< Without the time, such as "%m/%d/%Y".
  std::optional<std::string> unit = {};  ///< Beside every number, such as "%" or "$"; "" for none.
  bool whole_seconds = false;  ///< Whether `CsvTable::days` drops the fractions of a second.
};

/// A column as numbers or days, as far as its cells are such.
struct ParsedColumn {
  std::vector<double> values = {};          ///< NaN where a cell is empty or odd.
  std::vector<std::int64_t> odd_rows = {};  ///< Those whose cell holds something else, ascending.
};

/// Options of `CsvTable::categories`.
struct CategoryOptions {
  bool by_value = false;     ///< Whether labels that are the same number, as 007 and 7, are one.
  bool na_is_label = false;  ///< Whether "NA" is a label, such as Namibia's, and not an empty cell.
};

/// A column as labels.
struct Categories {
  /// The distinct labels, sorted, each in its most frequent spelling.
  std::vector<std::string> names = {};
  std::vector<std::int32_t> ids = {};   ///< For each row, an index into `names`; -1 if it is empty.
  std::vector<std::string> notes = {};  ///< On the spellings that were taken for one.
};

/// A table from a CSV, TSV or .xlsx file as people save it: with any of the usual delimiters,
/// decimal marks, encodings and line ends, and perhaps a title. Immutable and cheap to copy. What
/// could be read in two ways throws `FileError`, with the row and the column.
///
///     CsvTable table = CsvTable::from_file("wine.csv");
///     std::vector<double> alcohol = table.numbers(table.column("alcohol"));
class CsvTable {
 public:
  /// Reads a file, gzipped or not.
  static CsvTable from_file(const std::string& path, const CsvOptions& options = {});
  /// Reads a file's content, which is not needed afterwards. `name` is for messages.
  static CsvTable from_text(const std::string& name, std::string_view content,
                            const CsvOptions& options = {});
  /// A table of these `rows` of UTF-8 text, each with a cell for each of the `names`.
  static CsvTable from_cells(const std::string& name, const std::vector<std::string>& names,
                             const std::vector<std::vector<std::string>>& rows,
                             const CsvOptions& options = {});

  /// The file's name.
  const std::string& file() const;
  /// The file's encoding, by iconv's name.
  const std::string& encoding() const;
  /// The number of rows, without the header and the empty ones.
  std::int64_t size() const;
  /// Where the empty rows and repeated headers are: for each, the number of the row that follows
  /// it. Those below the last row are not listed.
  const std::vector<std::int64_t>& empty_rows() const;
  /// The name of each column; "" if its header cell is empty.
  const std::vector<std::string>& names() const;
  /// What a user should know about how the file was read, such as rows that were passed over.
  const std::vector<std::string>& notes() const;
  /// With `CsvOptions::skips_bad_rows`, what is wrong with the rows that were left out.
  const std::vector<std::string>& bad_rows() const;

  /// The column of that name, whatever its case and padding. Throws if there are several.
  std::optional<std::size_t> find(std::string_view name) const;
  /// The same, but throws `NotFoundError` if there is none.
  std::size_t column(std::string_view name) const;

  /// A cell's UTF-8 text, without quotes and padding. Rows and columns count from 0.
  std::string_view cell(std::int64_t row, std::size_t column) const;
  /// The number that a spreadsheet shows beside that row.
  std::int64_t row_number(std::int64_t row) const;
  /// The file, row and column of a cell, to begin a message with.
  std::string place(std::int64_t row, std::size_t column) const;

  /// What most of a column's cells hold, the empty ones aside.
  ColumnKind kind(std::size_t column) const;
  /// What the table shows of a column's format.
  ColumnFormat format(std::size_t column) const;
  /// A column's numbers, without the unit that they all have, and with NaN where a cell is empty or
  /// says "NA" or the like. What this table leaves open is read as in an `earlier` one.
  std::vector<double> numbers(std::size_t column, const ColumnFormat& earlier = {}) const;
  /// A column's dates and times, in days since 1970; NaN and `earlier` likewise.
  std::vector<double> days(std::size_t column, const ColumnFormat& earlier = {}) const;
  /// `days` if `kind` is `ColumnKind::dates`, and else `numbers`, but lists the odd cells where
  /// those throw.
  ParsedColumn parse(std::size_t column, ColumnKind kind, const ColumnFormat& earlier = {}) const;
  /// A column's labels, as they are spelt. Those with the same `category_key` are one.
  Categories categories(std::size_t column, const CategoryOptions& options = {}) const;

 private:
  struct Content;

  explicit CsvTable(std::shared_ptr<const Content> content) : content_(std::move(content)) {}

  std::shared_ptr<const Content> content_;
};

/// What labels are compared by: `fold_text`, except that a single letter keeps its case, and that
/// 7.0 is 7, since pandas writes whole numbers so in a column with gaps.
std::string category_key(std::string_view label);

/// `text` as a cell of a CSV file: in quotes if need be, and with an apostrophe before whatever a
/// spreadsheet would run as a formula.
std::string csv_cell(std::string_view text);

}  // namespace cornu
