#include "tables/table_rows.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "cornu/data/text.h"

namespace cornu::detail {
namespace {

/// A spreadsheet adds up more digits than it shows.
constexpr double kRoundingOfTotals = 0.01;
/// A sample may equal the sum of fewer by chance.
constexpr std::int64_t kFewestTerms = 10;
/// How many subtotals a higher one may span, short of the grand total. It bounds the search.
constexpr std::size_t kMostSubtotals = 256;

constexpr std::string_view kNoLabel = "no label";

/// One column's numbers from the top to some row, without the totals.
struct RunningSum {
  double sum = 0;
  std::int64_t terms = 0;
  double largest = -HUGE_VAL;
};

using RunningSums = std::vector<RunningSum>;
using Columns = std::span<const std::span<const double>>;

bool is_about(double value, double sum) {
  return std::abs(value - sum) <= kRoundingOfTotals * std::abs(sum);
}

/// The cell of `row` that says "total" or the like; empty if there is none.
std::string_view total_label(const CsvTable& table, std::int64_t row) {
  constexpr std::string_view kWords[] = {"total",  "totals", "subtotal",      "sum",    "summe",
                                         "gesamt", "totale", "zwischensumme", "totaal", "somme"};
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const std::string_view cell = table.cell(row, column);
    if (cell.find_first_of("sStTgGzZ") == std::string_view::npos) continue;  // Spares the numbers.
    const std::vector<std::string> words = split_words(cell);
    if (std::ranges::find_first_of(words, kWords) != words.end()) return cell;
  }
  return {};
}

/// Whether the table has columns of text or dates, and `row` fills none of them.
bool is_unlabelled(const CsvTable& table, std::int64_t row) {
  bool has_labels = false;
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    if (table.kind(column) < ColumnKind::dates) continue;
    if (!table.cell(row, column).empty()) return false;
    has_labels = true;
  }
  return has_labels;
}

/// Whether some number in `row` is its column's sum from `start` to `end`; with `needs_all`, every
/// one.
bool has_sum(Columns columns, std::int64_t row, const RunningSums& start, const RunningSums& end,
             bool needs_all) {
  bool is_found = false;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const double sum = end[i].sum - start[i].sum;
    const bool is_sum = end[i].terms - start[i].terms > 1 && is_about(columns[i][row], sum);
    if (needs_all && !is_sum && !std::isnan(columns[i][row])) return false;
    is_found |= is_sum && sum != 0;
  }
  return is_found;
}

bool has_only_sums(Columns columns, std::int64_t row, const RunningSums& above) {
  bool is_telling = false;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const double value = columns[i][row];
    if (std::isnan(value)) continue;
    if (!is_about(value, above[i].sum)) return false;
    is_telling |= above[i].terms >= kFewestTerms && value > above[i].largest;
  }
  return is_telling;
}

/// The totals among the rows that have one of the `labels`, and the last row. Each stands below the
/// rows that it adds up, or with `is_above` the other way round.
std::vector<std::int64_t> rows_that_add_up(Columns columns,
                                           std::span<const std::string_view> labels,
                                           bool is_above) {
  std::vector<std::int64_t> totals;
  RunningSums passed(columns.size());
  std::vector<RunningSums> starts = {passed};  // The table's edge, and the latest totals.
  const std::int64_t last = std::ssize(labels) - 1;
  for (std::int64_t step = 0; step <= last; ++step) {
    const std::int64_t row = is_above ? last - step : step;
    const auto ends_here = [&](const RunningSums& start) {
      return has_sum(columns, row, start, passed, /*needs_all=*/labels[row] == kNoLabel);
    };
    if ((!labels[row].empty() && std::ranges::any_of(starts, ends_here)) ||
        (row == last && has_only_sums(columns, row, passed))) {
      totals.push_back(row);
      if (starts.size() > kMostSubtotals) starts.erase(starts.begin() + 1);
      starts.push_back(passed);
      continue;
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const double value = columns[i][row];
      if (std::isnan(value)) continue;
      passed[i] = {passed[i].sum + value, passed[i].terms + 1, std::max(passed[i].largest, value)};
    }
  }
  std::ranges::sort(totals);
  return totals;
}

std::vector<std::int64_t> totals_among(Columns columns, std::vector<std::string_view> labels,
                                       bool is_above) {
  // A label such as "total loss" names samples, of which a few may be sums by chance.
  std::unordered_map<std::string_view, std::int64_t> surplus;
  for (const std::string_view label : labels) --surplus[label];
  for (const std::int64_t row : rows_that_add_up(columns, labels, is_above))
    surplus[labels[row]] += 2;
  for (std::string_view& label : labels) {
    if (surplus[label] < 0) label = {};
  }
  return rows_that_add_up(columns, labels, is_above);
}

}  // namespace

std::vector<std::int64_t> find_totals(const CsvTable& table, Columns columns, bool subtotals) {
  std::vector<std::string_view> labels(table.size());
  for (std::int64_t row = 0; subtotals && row < table.size(); ++row)
    labels[row] = is_unlabelled(table, row) ? kNoLabel : total_label(table, row);
  const std::vector<std::int64_t> below = totals_among(columns, labels, /*is_above=*/false);
  if (std::ranges::all_of(labels, &std::string_view::empty)) return below;
  // A pivot table has its subtotals above their rows, and the grand total last.
  std::vector<std::vector<double>> rest;
  for (const std::span<const double> column : columns)
    rest.emplace_back(column.begin(), column.end());
  const bool ends_in_total = !labels.back().empty();
  for (std::vector<double>& column : rest) {
    if (ends_in_total) column.back() = NAN;
  }
  std::vector<std::int64_t> above = totals_among(
      std::vector<std::span<const double>>(rest.begin(), rest.end()), labels, /*is_above=*/true);
  if (above.size() <= below.size()) return below;
  if (ends_in_total) above.push_back(table.size() - 1);
  return above;
}

bool is_in_order(std::span<const double> times, bool is_strict) {
  std::int64_t rises = 0;
  std::int64_t falls = 0;
  double previous = NAN;
  for (const double time : times) {
    if (std::isnan(time)) continue;
    rises += time > previous ? 1 : 0;
    falls += time < previous ? 1 : 0;
    previous = time;
  }
  const std::int64_t steps = rises + falls;
  // In random order half go each way, which so many steps cannot hide.
  const double most = is_strict ? 0 : steps < 100 ? 0.1 : 0.36;
  return steps > 0 &&
         static_cast<double>(std::min(rises, falls)) <= most * static_cast<double>(steps);
}

}  // namespace cornu::detail
