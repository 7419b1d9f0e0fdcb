#include "samples/table_rows.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <string_view>

#include "cornu/data/text.h"

namespace cornu::cli {
namespace {

/// A spreadsheet adds up more digits than it shows.
constexpr double kRoundingOfTotals = 0.01;
/// A sample may equal the sum of fewer by chance.
constexpr std::int64_t kFewestTerms = 10;
/// How many subtotals a higher one may span, short of the grand total. It bounds the search.
constexpr std::size_t kMostSubtotals = 256;

/// One column's numbers from the top to some row, without the totals.
struct RunningSum {
  double sum = 0;
  std::int64_t terms = 0;
  double largest = -HUGE_VAL;
};

using RunningSums = std::vector<RunningSum>;

bool is_about(double value, double sum) {
  return std::abs(value - sum) <= kRoundingOfTotals * std::abs(sum);
}

bool says_total(const CsvTable& table, std::int64_t row) {
  constexpr std::string_view kWords[] = {"total",  "totals", "subtotal",      "sum",    "summe",
                                         "gesamt", "totale", "zwischensumme", "totaal", "somme"};
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const std::string_view cell = table.cell(row, column);
    if (cell.find_first_of("sStTgGzZ") == std::string_view::npos) continue;  // Spares the numbers.
    const std::vector<std::string> words = split_words(cell);
    if (std::ranges::find_first_of(words, kWords) != words.end()) return true;
  }
  return false;
}

/// Whether some number in `row` is its column's sum from `start` to `end`.
bool has_sum(std::span<const std::vector<double>> columns, std::int64_t row,
             const RunningSums& start, const RunningSums& end) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const double sum = end[i].sum - start[i].sum;
    if (sum != 0 && is_about(columns[i][row], sum)) return true;
  }
  return false;
}

bool has_only_sums(std::span<const std::vector<double>> columns, std::int64_t row,
                   const RunningSums& above) {
  bool is_telling = false;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const double value = columns[i][row];
    if (std::isnan(value)) continue;
    if (!is_about(value, above[i].sum)) return false;
    is_telling |= above[i].terms >= kFewestTerms && value > above[i].largest;
  }
  return is_telling;
}

}  // namespace

std::vector<std::int64_t> find_totals(const CsvTable& table,
                                      std::span<const std::vector<double>> columns,
                                      bool subtotals) {
  std::vector<std::int64_t> totals;
  RunningSums above(columns.size());
  std::vector<RunningSums> starts = {above};  // The top, and the latest totals.
  for (std::int64_t row = 0; row < table.size(); ++row) {
    const auto ends_here = [&](const RunningSums& start) {
      return has_sum(columns, row, start, above);
    };
    if ((subtotals && says_total(table, row) && std::ranges::any_of(starts, ends_here)) ||
        (row + 1 == table.size() && has_only_sums(columns, row, above))) {
      totals.push_back(row);
      if (starts.size() > kMostSubtotals) starts.erase(starts.begin() + 1);
      starts.push_back(above);
      continue;
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const double value = columns[i][row];
      if (std::isnan(value)) continue;
      above[i] = {above[i].sum + value, above[i].terms + 1, std::max(above[i].largest, value)};
    }
  }
  return totals;
}

std::optional<Holdout> latest_end(std::span<const double> days) {
  std::vector<double> known;
  std::ranges::copy_if(days, std::back_inserter(known),
                       [](double day) { return !std::isnan(day); });
  if (known.empty() || known.front() == known.back()) return {};
  if (std::ranges::is_sorted(known)) return Holdout::last;
  if (std::ranges::is_sorted(known, std::greater())) return Holdout::first;
  return {};
}

}  // namespace cornu::cli
