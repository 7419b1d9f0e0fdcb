#include "tables/sample_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tables/identifiers.h"

namespace cornu::detail {
namespace {

/// The square of anything larger, which normalization needs, is beyond float32.
constexpr double kLargestValue = 1e18;
constexpr std::size_t kMostCellsListed = 5;  // Of one column.
constexpr std::size_t kMostColumnsListed = 40;

/// A cell for a message.
std::string excerpt(std::string_view cell) {
  constexpr std::size_t kLongest = 60;
  if (cell.size() <= kLongest) return quote(std::string(cell));
  std::size_t end = kLongest;
  while (end > 0 && (cell[end] & 0xc0) == 0x80) --end;  // Within a UTF-8 character.
  return quote(concat(cell.substr(0, end), "..."));
}

}  // namespace

SampleTable::SampleTable(const DataRequest& request)
    : request_(request), csv_(request.table()), rows_(csv_.size()) {
  std::iota(rows_.begin(), rows_.end(), 0);
  for (const std::string& text : csv_.notes()) request.note(text);
  for (const std::string& text : csv_.bad_rows())
    add_problem(concat(quote(request.path()), ": ", text));
  if (csv_.size() > 0) return;
  throw_problems();
  throw FileError(quote(request.path()), ": it has a header, but no rows below it.");
}

std::int64_t SampleTable::drop_rows(FunctionRef<bool(std::int64_t)> is_no_sample) {
  return static_cast<std::int64_t>(std::erase_if(rows_, is_no_sample));
}

std::function<std::string(std::int64_t)> SampleTable::names_of(
    std::vector<std::int64_t> rows) const {
  for (std::int64_t& row : rows) row = csv_.row_number(row);
  return [numbers = std::move(rows)](std::int64_t index) { return concat("row ", numbers[index]); };
}

void SampleTable::add_ids(Samples& samples, const std::vector<bool>& is_input) const {
  samples.empty_rows = csv_.empty_rows();
  if (!samples.empty_rows.empty())
    request_.note(
        concat(counted(std::ssize(samples.empty_rows), "empty row"), " without an answer."));
  samples.id_name = "row";
  for (std::size_t column = 0; column < is_input.size(); ++column) {
    const bool was_id = request_.stored.get("id") == Config(csv_.names()[column]);
    if (is_input[column] || !(was_id || is_key(csv_, column))) continue;
    samples.id_name = csv_.names()[column];
    samples.id_of = [csv = csv_, column](std::int64_t row) {
      return std::string(csv.cell(row, column));
    };
    return;
  }
}

std::optional<std::size_t> SampleTable::require_column(const std::string& name) {
  const std::optional<std::size_t> column = csv_.find(name);
  if (!column && std::ranges::count(absent_columns_, name) == 0) absent_columns_.push_back(name);
  return column;
}

std::vector<std::size_t> SampleTable::columns_named(const std::vector<std::string>& names) {
  std::vector<std::size_t> columns;
  for (const std::string& list : names) {
    // A name may have a comma itself.
    const std::string_view marks = csv_.find(list) ? "" : ",";
    for (std::size_t start = 0; start < list.size();) {
      const std::size_t end = std::min(list.find_first_of(marks, start), list.size());
      if (const auto found = require_column(list.substr(start, end - start)))
        columns.push_back(*found);
      start = end + 1;
    }
  }
  return columns;
}

const SampleTable::Parsed& SampleTable::parsed(std::size_t column, ColumnKind kind) {
  Parsed& result = parsed_[column];
  if (result.kind == kind) return result;
  const ColumnFormat fresh = {.whole_seconds = request_.is_version1()};
  try {
    result = {kind, csv_.parse(column, kind, formats_.contains(column) ? formats_[column] : fresh)};
  } catch (const FileError& error) {
    result = {kind, {std::vector<double>(csv_.size(), NAN)}, error.what()};
  }
  if (const auto given = request_.given_numbers.find(column);
      given != request_.given_numbers.end()) {
    for (std::size_t row = 0; row < given->second.size(); ++row) {
      if (!std::isnan(given->second[row])) result.cells.values[row] = given->second[row];
    }
  }
  return result;
}

const ParsedColumn& SampleTable::values(std::size_t column, ColumnKind kind) {
  return parsed(column, kind).cells;
}

const ParsedColumn& SampleTable::require_values(std::size_t column, ColumnKind kind,
                                                FunctionRef<bool(std::int64_t)> is_allowed,
                                                std::string_view advice) {
  const ParsedColumn& cells = values(column, kind);
  if (is_in_doubt(column)) add_problem(parsed_[column].failure);
  const auto huge = std::ranges::find_if(
      rows_, [&](std::int64_t row) { return std::abs(cells.values[row]) > kLargestValue; });
  if (huge != rows_.end()) {
    add_problem(concat(csv_.place(*huge, column), ": ", cells.values[*huge],
                       " is too large to learn from. Correct the cell, or empty it."));
  }

  std::vector<std::int64_t> odd;
  std::ranges::set_intersection(cells.odd_rows, rows_, std::back_inserter(odd));
  std::erase_if(odd, is_allowed);
  if (odd.empty()) return cells;
  std::string message =
      concat(csv_.place(odd[0], column), ": expected ",
             kind == ColumnKind::dates ? "a date like 2024-01-31" : "a plain number",
             ", but found ", excerpt(csv_.cell(odd[0], column)));
  for (std::size_t i = 1; i < std::min(odd.size(), kMostCellsListed); ++i)
    message +=
        concat(", ", excerpt(csv_.cell(odd[i], column)), " in row ", csv_.row_number(odd[i]));
  if (odd.size() > kMostCellsListed)
    message += concat(" and ", odd.size() - kMostCellsListed, " more");
  add_problem(concat(
      message,
      odd.size() == 1 ? ". Correct the cell, or empty it." : ". Correct the cells, or empty them.",
      advice));
  return cells;
}

const std::vector<std::int64_t>& SampleTable::odd_rows(std::size_t column) const {
  return parsed_.at(column).cells.odd_rows;
}

bool SampleTable::is_in_doubt(std::size_t column) const {
  return !parsed_.at(column).failure.empty();
}

void SampleTable::add_problem(std::string message) {
  // The features of one column share its problems.
  if (std::ranges::count(problems_, message) == 0) problems_.push_back(std::move(message));
}

void SampleTable::throw_problems() const {
  std::vector<std::string> all = problems_;
  if (!absent_columns_.empty()) {
    all.insert(
        all.begin(),
        concat(quote(request_.path()),
               absent_columns_.size() == 1 ? ": there is no column " : ": there are no columns ",
               listed(absent_columns_, kMostColumnsListed), ". The columns are ",
               listed(csv_.names(), kMostColumnsListed), '.'));
  }
  if (all.empty()) return;
  if (all.size() == 1) throw FileError(all[0]);
  std::string message = concat("the table has ", all.size(), " problems.");
  for (const std::string& problem : all) message += "\n  " + problem;
  throw FileError(message);
}

}  // namespace cornu::detail
