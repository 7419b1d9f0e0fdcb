#include "csv/csv_records.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <span>

#include "cornu/framework/support/text.h"
#include "cornu/io/error.h"
#include "csv/cell_values.h"
#include "csv/dates.h"
#include "text/unicode.h"

namespace cornu::detail {
namespace {

constexpr std::size_t kSampleSize = 200;

// Commas come last because they also stand in numbers and sentences, and so lose a tie.
constexpr std::string_view kDelimiters = "\t;|,";

struct Record {
  std::int64_t row = 0;
  std::vector<std::string> cells;

  std::int64_t filled() const { return std::ssize(cells) - std::ranges::count(cells, ""); }
  bool has_number() const { return std::ranges::any_of(cells, is_number); }
};

/// The first records, split at one candidate for the delimiter.
struct SampledRecords {
  SampledRecords(std::string_view text, char mark) : delimiter(mark) {
    RecordReader reader("", text, mark);
    try {
      while (records.size() < kSampleSize && reader.next()) {
        records.push_back({reader.row(), {reader.cells().begin(), reader.cells().end()}});
      }
    } catch (const io::Error&) {
      is_broken = true;  // If the delimiter is right, reading the table meets the fault again.
    }
    std::map<std::size_t, std::size_t> widths;
    for (const Record& record : records) ++widths[record.cells.size()];
    for (const auto& [size, count] : widths) {
      // A long title may outnumber the rows of a short table.
      if (count >= agreeing || (width == 1 && count > 1 && size == records.back().cells.size())) {
        width = size;
        agreeing = count;
      }
    }
  }

  bool is_regular() const { return width > 1 && agreeing == records.size() && !is_broken; }
  auto score() const { return std::pair(width > 1 ? agreeing : 0, !is_broken); }

  char delimiter;
  std::vector<Record> records;
  std::size_t width = 0;     // The most common number of cells.
  std::size_t agreeing = 0;  // How many records have it.
  bool is_broken = false;
};

SampledRecords best_sample(std::string_view text, const CsvOptions& options) {
  if (options.delimiter) return {text, *options.delimiter};
  SampledRecords best(text, kDelimiters[0]);
  for (const char delimiter : kDelimiters.substr(1)) {
    SampledRecords sample(text, delimiter);
    if (sample.score() > best.score()) best = std::move(sample);
  }
  // Only commas may be decimal marks between spaces. With another delimiter, odd rows are a title.
  if (best.is_regular() || (best.width > 1 && best.delimiter != ',')) return best;
  // Spaces also stand within cells, so they need every row to agree, and some number.
  SampledRecords spaced(text, ' ');
  const bool has_numbers = std::ranges::any_of(spaced.records, &Record::has_number);
  return spaced.is_regular() && spaced.records.size() > 1 && has_numbers ? spaced : best;
}

/// Where the table starts: below titles, export details and rows that only name groups of columns.
std::size_t first_of_table(const SampledRecords& sample) {
  const std::span records(sample.records);
  std::int64_t most = 0;
  for (const Record& record : records) {
    if (record.cells.size() == sample.width) most = std::max(most, record.filled());
  }
  const auto is_title = [&](const Record& record) {
    const bool has_unnamed_index = record.cells.size() == sample.width && record.cells[0].empty();
    return 2 * (record.filled() + (has_unnamed_index ? 1 : 0)) <= most;
  };
  const auto full =
      std::ranges::find_if(records, [&](const Record& record) { return record.filled() >= most; });
  const bool is_names = !full->has_number() && std::ranges::none_of(full->cells, is_missing) &&
                        std::any_of(full, records.end(), std::mem_fn(&Record::has_number));
  return (is_names ? full : std::ranges::find_if_not(records, is_title)) - records.begin();
}

bool is_date(std::string_view cell) {
  DateReader reader;
  return reader.read(cell, false) || reader.read(cell, true);
}

/// Whether `first` holds names. Those are words above some column of numbers, or count upward.
bool is_header(const std::string& file, const Record& first, std::span<const Record> below) {
  std::vector<double> numbers;
  for (std::size_t column = 0; column < first.cells.size(); ++column) {
    const std::string& cell = first.cells[column];
    const auto has_number_here = [&](const Record& record) {
      return column < record.cells.size() && is_number(record.cells[column]);
    };
    if (is_number(cell)) {
      numbers.push_back(parse_number(cell, ',').value_or(parse_number(cell, '.').value_or(0)));
      if (cell.find_first_of(".,") != std::string::npos) numbers.back() = NAN;
    } else if (!is_missing_number(cell) && !is_date(cell) &&
               2 * std::ranges::count_if(below, has_number_here) > std::ssize(below)) {
      return true;
    }
  }
  const auto is_gap = [](double left, double right) { return right != left + 1; };
  if (numbers.empty()) return true;
  if (numbers.size() > 2 && std::ranges::adjacent_find(numbers, is_gap) == numbers.end())
    return true;
  if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) return false;
  throw io::Error(file,
                  concat("row ", first.row, " could be the names of the columns or the first ",
                         "row of values, since it holds numbers. Name the columns in words, ",
                         "or set the option \"header\" to yes or no."));
}

}  // namespace

bool RecordReader::next() {
  while (!rest_.empty()) {
    ++row_;
    cells_.clear();
    unescaped_.clear();
    for (bool more = true; more;) {
      cells_.push_back(take_cell());
      more = rest_.starts_with(delimiter_);
      if (delimiter_ == ' ') {
        skip_padding();
        more = !rest_.empty() && rest_[0] != '\n' && rest_[0] != '\r';
        if (more) continue;
      }
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    }
    if (!std::ranges::all_of(cells_, &std::string_view::empty)) return true;
  }
  return false;
}

std::string_view RecordReader::take_until_delimiter() {
  const std::string_view part(rest_.begin(), std::ranges::find_if(rest_, [&](char letter) {
                                return letter == delimiter_ || letter == '\n' || letter == '\r' ||
                                       (letter == '\t' && delimiter_ == ' ');
                              }));
  rest_.remove_prefix(part.size());
  return trimmed(part);
}

void RecordReader::skip_padding() {
  while (rest_.starts_with(' ') || (delimiter_ == ' ' && rest_.starts_with('\t')))
    rest_.remove_prefix(1);
}

std::string_view RecordReader::take_cell() {
  skip_padding();
  return rest_.starts_with('"') ? take_quoted_cell() : take_until_delimiter();
}

std::string_view RecordReader::take_quoted_cell() {
  std::string& cell = unescaped_.emplace_back();
  while (true) {
    const std::size_t quote = rest_.find('"', 1);
    if (quote == std::string_view::npos) {
      fail("a quote opens here and never closes. Close it, or check that the file is whole.");
    }
    cell += rest_.substr(1, quote - 1);
    rest_.remove_prefix(quote + 1);
    if (!rest_.starts_with('"')) break;
    cell += '"';
  }
  if (const std::string_view stray = take_until_delimiter(); !stray.empty()) {
    fail(concat(in_quotes(stray), " follows the quote that closes the cell. Within quotes, write ",
                "each quote twice."));
  }
  return trimmed(cell);
}

void RecordReader::fail(std::string_view problem) const {
  throw io::Error(file_, concat("row ", row_, ", column ", cells_.size() + 1, ": ", problem));
}

TableLayout sniff_layout(const std::string& file, std::string_view text,
                         const CsvOptions& options) {
  const SampledRecords sample = best_sample(text, options);
  if (sample.records.empty()) return {sample.delimiter};
  const std::span table = std::span(sample.records).subspan(first_of_table(sample));
  return {sample.delimiter, table[0].row,
          options.header ? *options.header : is_header(file, table[0], table.subspan(1))};
}

}  // namespace cornu::detail
