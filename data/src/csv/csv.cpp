// Reading a table's cells and finding its columns. csv_columns.cpp tells what the cells mean.

#include <algorithm>
#include <limits>

#include "cornu/data/text.h"
#include "cornu/framework/error.h"
#include "cornu/io/error.h"
#include "cornu/io/gzip.h"
#include "cornu/io/sniff.h"
#include "csv/cell_values.h"
#include "csv/csv_content.h"
#include "csv/csv_records.h"
#include "csv/workbook.h"
#include "text/decoding.h"
#include "text/unicode.h"

namespace cornu {
namespace {

using detail::concat;
using detail::in_quotes;

constexpr std::size_t kMaxColumns = 1'000'000;
constexpr std::int64_t kMostBadRowsListed = 10;

/// Excel's way to name the delimiter: a first line such as "sep=;".
std::optional<char> declared_delimiter(std::string_view text) {
  const bool declares = text.size() > 5 && text.starts_with("sep=") && text[4] != '"' &&
                        text[4] != '\r' && text[4] != '\n' && (text[5] == '\n' || text[5] == '\r');
  return declares ? std::optional(text[4]) : std::nullopt;
}

void check_options(const CsvOptions& options) {
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    throw ValueError("expected the decimal mark '.' or ',', found '", *options.decimal, "'");
  }
  if (options.delimiter == '"' || options.delimiter == '\n' || options.delimiter == '\r') {
    throw ValueError("a quote or a line end cannot be the delimiter");
  }
}

}  // namespace

CsvTable::Content::Content(std::string name, const CsvOptions& options)
    : file(std::move(name)), given(options), delimiter(options.delimiter.value_or(',')) {
  check_options(options);
}

io::Bytes CsvTable::Content::text_of(const io::Bytes& bytes) {
  const io::Content content = io::sniff(bytes);
  if (content == io::Content::kZip) {
    if (!given.encoding.empty() || given.delimiter)
      throw ValueError(R"(the options "encoding" and "delimiter" are not for workbooks.)");
    is_workbook = true;
    detail::Sheet sheet = detail::read_sheet(bytes, given.sheet);
    if (!sheet.is_alone && given.sheet.empty()) {
      notes.push_back(concat("Reading its sheet ", in_quotes(sheet.name),
                             ". The option \"sheet\" names another."));
    }
    given.delimiter = ',';
    if (!given.decimal) given.decimal = '.';
    return io::Bytes::from_string(file, std::move(sheet.csv));
  }
  if (!given.sheet.empty()) throw ValueError("the option \"sheet\" is only for .xlsx workbooks.");
  if (bytes.text().starts_with("\xd0\xcf\x11\xe0")) {
    throw io::Error(file, "this is an old or encrypted workbook. Save the table as CSV or .xlsx.");
  }
  const bool is_gzipped = content == io::Content::kGzip;
  if ((content != io::Content::kOther && !is_gzipped) || bytes.text().starts_with("PAR1")) {
    throw io::Error(file, "this is not a table in CSV or TSV. Export the table as CSV.");
  }
  detail::DecodedText text = detail::decode_text(is_gzipped ? io::gunzip(bytes) : bytes,
                                                 given.encoding, given.legacy_encoding);
  encoding = text.encoding;
  if (given.encoding.empty() && !encoding.starts_with("UTF")) {
    notes.push_back(concat("It is not in UTF-8, and was read as ", encoding,
                           ". The option \"encoding\" overrules that."));
  }
  return text.utf8;
}

CsvTable::Content::Content(const io::Bytes& bytes, const CsvOptions& options)
    : Content(bytes.name(), options) {
  const io::Bytes utf8 = text_of(bytes);
  if (!given.delimiter) given.delimiter = declared_delimiter(utf8.text());
  const detail::TableLayout layout = detail::sniff_layout(file, utf8.text(), given);
  delimiter = layout.delimiter;

  detail::RecordReader reader(file, utf8.text(), delimiter);
  std::vector<std::string> header;
  std::int64_t repeated_headers = 0;
  for (std::int64_t previous = 0; reader.next(); previous = reader.row()) {
    const std::vector<std::string_view>& cells = reader.cells();
    if (!names.empty()) {
      empty_rows.insert(empty_rows.end(), reader.row() - previous - 1, std::ssize(row_numbers));
    }
    if (reader.row() < layout.first_row) {
      notes.push_back(concat("Row ", reader.row(), ", ", in_quotes(cells[0]),
                             ", is above the table and was passed over."));
    } else if (names.empty()) {
      set_header(cells, layout.has_header);
      if (layout.has_header) header.assign(cells.begin(), cells.end());
      if (!layout.has_header) add_row(cells, reader.row());
    } else if (header.size() > 1 && std::ranges::equal(cells, header)) {
      ++repeated_headers;
      empty_rows.push_back(std::ssize(row_numbers));
    } else {
      add_row(cells, reader.row());
    }
  }
  if (names.empty()) throw io::Error(file, "it holds no table, only blank space.");
  std::erase(empty_rows, std::ssize(row_numbers));
  if (repeated_headers > 0) {
    notes.push_back(
        concat("Rows that repeat the header were passed over: ", repeated_headers, '.'));
  }
  finish();
}

void CsvTable::Content::finish() {
  if (bad_row_count > kMostBadRowsListed) {
    bad_rows.push_back(
        concat(bad_row_count - kMostBadRowsListed, " more rows have too few or too many cells."));
  }
  if (!bad_rows.empty() && !given.skips_bad_rows) {
    std::string problems;
    for (const std::string& row : bad_rows) problems += (problems.empty() ? "" : "\n  ") + row;
    throw io::Error(file, problems);
  }
  infer_types();
}

void CsvTable::Content::add_bad_row(const std::string& problem) {
  if (++bad_row_count <= kMostBadRowsListed) bad_rows.push_back(problem);
}

void CsvTable::Content::set_header(const std::vector<std::string_view>& cells, bool has_header) {
  if (cells.size() > kMaxColumns) {
    throw io::Error(file, concat("it has more than the limit of ", kMaxColumns, " columns."));
  }
  for (const std::string_view cell : cells) {
    names.push_back(has_header ? detail::composed(cell) : std::to_string(names.size() + 1));
  }
  // In text, a cell beyond the header shows a stray delimiter. In a workbook it is a remark.
  while (!is_workbook && !names.empty() && names.back().empty()) names.pop_back();
  for (const std::string& name : names)
    by_folded_name.emplace(fold_text(name), by_folded_name.size());
  columns.resize(names.size());
  if (!has_header) {
    notes.push_back(concat("Its first row was read as values, so its columns are named 1 to ",
                           names.size(), ". The option \"header\" decides that."));
  }
}

void CsvTable::Content::add_row(const std::vector<std::string_view>& cells, std::int64_t number) {
  if (cells.size() < columns.size()) {
    return add_bad_row(concat("row ", number, " ends with ", in_quotes(cells.back()), " in column ",
                              cells.size(), ", but the table has ", columns.size(),
                              " columns. Complete or remove the row."));
  }
  for (std::size_t i = columns.size(); i < cells.size(); ++i) {
    if (cells[i].empty()) continue;
    return add_bad_row(concat("row ", number, " has ", in_quotes(cells[i]), " in column ", i + 1,
                              ", but the header names ", columns.size(), " columns. Name that ",
                              "one, or put quotes around cells that hold the delimiter."));
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::string& text = columns[i].text.append(cells[i]);
    if (text.size() > std::numeric_limits<std::uint32_t>::max()) {
      throw io::Error(file, concat("column ", i + 1, " has more than the limit of 4 GiB of text."));
    }
    columns[i].ends.push_back(static_cast<std::uint32_t>(text.size()));
  }
  row_numbers.push_back(number);
}

CsvTable CsvTable::from_file(const std::string& path, const CsvOptions& options) {
  return CsvTable(io::rethrow_as<FileError>(
      [&] { return std::make_shared<const Content>(io::Bytes::from_file(path), options); }));
}

CsvTable CsvTable::from_text(const std::string& name, std::string_view content,
                             const CsvOptions& options) {
  const io::Bytes bytes(name, std::as_bytes(std::span(content)));
  return CsvTable(
      io::rethrow_as<FileError>([&] { return std::make_shared<const Content>(bytes, options); }));
}

CsvTable CsvTable::from_cells(const std::string& name, const std::vector<std::string>& names,
                              const std::vector<std::vector<std::string>>& rows,
                              const CsvOptions& options) {
  const auto trimmed_cells = [](const std::vector<std::string>& cells) {
    std::vector<std::string_view> views(cells.size());
    std::ranges::transform(cells, views.begin(), detail::trimmed);
    return views;
  };
  const auto content = std::make_shared<Content>(name, options);
  io::rethrow_as<FileError>([&] {
    content->set_header(trimmed_cells(names), /*has_header=*/true);
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      if (rows[i].size() != names.size()) {
        throw ValueError("row ", i + 1, " has ", rows[i].size(), " cells for ", names.size(),
                         " names");
      }
      content->add_row(trimmed_cells(rows[i]), i + 1);
    }
    content->finish();
  });
  return CsvTable(content);
}

const std::string& CsvTable::file() const { return content_->file; }
const std::string& CsvTable::encoding() const { return content_->encoding; }
std::int64_t CsvTable::size() const { return std::ssize(content_->row_numbers); }
const std::vector<std::int64_t>& CsvTable::empty_rows() const { return content_->empty_rows; }

const std::vector<std::string>& CsvTable::names() const { return content_->names; }
const std::vector<std::string>& CsvTable::notes() const { return content_->notes; }
const std::vector<std::string>& CsvTable::bad_rows() const { return content_->bad_rows; }

std::optional<std::size_t> CsvTable::find(std::string_view name) const {
  std::vector<std::size_t> alike;
  std::vector<std::size_t> same;
  for (auto [at, end] = content_->by_folded_name.equal_range(fold_text(name)); at != end; ++at) {
    (names()[at->second] == name ? same : alike).push_back(at->second);
  }
  std::vector<std::size_t>& found = same.empty() ? alike : same;
  if (found.size() > 1) {
    std::ranges::sort(found);
    throw FileError('"', content_->file, "\": columns ", found[0] + 1, " and ", found[1] + 1,
                    " are both named ", in_quotes(name), ". Rename one.");
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::size_t CsvTable::column(std::string_view name) const {
  constexpr std::size_t kMostListed = 40;
  if (const std::optional<std::size_t> found = find(name)) return *found;
  std::string listed;
  for (std::size_t i = 0; i < std::min(names().size(), kMostListed); ++i) {
    listed += (i == 0 ? "" : ", ") + in_quotes(names()[i]);
  }
  throw NotFoundError('"', content_->file, "\": there is no column ", in_quotes(name),
                      ". The columns are ", listed,
                      names().size() > kMostListed ? " and more." : ".");
}

std::int64_t CsvTable::row_number(std::int64_t row) const {
  if (row < 0 || row >= size()) throw ValueError("there is no row ", row, " among ", size());
  return content_->row_numbers[row];
}

std::string_view CsvTable::cell(std::int64_t row, std::size_t column) const {
  row_number(row);
  return content_->at(column)[row];
}

std::string CsvTable::place(std::int64_t row, std::size_t column) const {
  content_->at(column);
  return concat('"', content_->file, "\": row ", row_number(row), ", column ", column + 1, " (",
                in_quotes(names()[column]), ')');
}

const detail::CsvColumn& CsvTable::Content::at(std::size_t column) const {
  if (column >= columns.size()) {
    throw ValueError("there is no column ", column, " among ", columns.size());
  }
  return columns[column];
}

std::string csv_cell(std::string_view text) {
  // A spreadsheet that is set to another delimiter starts a new cell after any of these.
  constexpr std::string_view kBreaks = ",;\t\r\n";
  constexpr std::string_view kFormulaStarts = "=+-@";
  if (detail::parse_number(text, '.') &&
      text.find_first_not_of("+-.0123456789e") == std::string::npos) {
    return std::string(text);
  }
  std::string cell;
  bool at_start = true;
  for (const char letter : text) {
    if (at_start && kFormulaStarts.find(letter) != std::string::npos) cell += '\'';
    cell.append(letter == '"' ? 2 : 1, letter);
    at_start =
        kBreaks.find(letter) != std::string::npos || (at_start && (letter == ' ' || letter == '"'));
  }
  const bool needs_quotes =
      text.find_first_of(kBreaks) != std::string::npos || text.find('"') != std::string::npos;
  return needs_quotes ? '"' + cell + '"' : cell;
}

}  // namespace cornu
