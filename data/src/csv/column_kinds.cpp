// What kind of values each column of a table holds, and the evidence on their format.

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "csv/cell_values.h"
#include "csv/csv_content.h"
#include "csv/dates.h"

namespace cornu {
namespace detail {
namespace {

/// More values than this are amounts rather than labels.
constexpr std::size_t kFewLabels = 20;
constexpr std::size_t kFewWords = 4;

/// The unit of all numbers but 0. Among many amounts a word is a mistake, for reading to name.
std::string common_unit(const CsvColumn& column) {
  std::string_view unit;
  std::unordered_set<std::string_view> values;
  bool has_words = false;
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    const std::string_view cell = column[row];
    if (is_missing_number(cell) || cell == "0") continue;
    if (is_number(cell)) return {};
    const auto quantity = parse_quantity(cell);
    has_words |= !quantity;
    if (!quantity) continue;
    if (!unit.empty() && quantity->unit != unit) return {};
    unit = quantity->unit;
    if (values.size() <= kFewLabels) values.insert(cell);
  }
  return has_words && values.size() <= kFewLabels ? "" : std::string(unit);
}

/// Whether all cells are such as 13:45, and too many differ to be labels.
bool holds_clock_times(const CsvColumn& column) {
  constexpr std::size_t kHalfHours = 48;
  std::unordered_set<std::string_view> values;
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    if (is_missing_number(column[row])) continue;
    if (!parse_clock(column[row])) return false;
    if (values.size() <= kHalfHours) values.insert(column[row]);
  }
  return values.size() > kHalfHours;
}

/// Whether most cells are amounts in a few units, as "5 kg" beside "300 g": not labels such as
/// "2Rooms", which repeat, nor ids such as "7795-CFOCW", which each have their own letters.
bool has_mixed_units(const CsvColumn& column) {
  constexpr std::size_t kFewUnits = 5;
  std::unordered_set<std::string_view> units;
  std::unordered_set<std::string_view> values;
  std::int64_t quantities = 0;
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    const auto quantity = parse_quantity(column[row]);
    if (!quantity) continue;
    ++quantities;
    units.insert(quantity->unit);
    if (units.size() > kFewUnits) return false;
    if (values.size() <= kFewLabels) values.insert(column[row]);
  }
  return 2 * quantities > std::ssize(column.ends) && values.size() > kFewLabels;
}

/// Whether a column of mostly numbers or dates holds labels: tickets such as "113803" and "PC
/// 17599", or "0", "1" and "2+". Rare words, or such as "unknown" among many amounts, do not
/// make it so.
/// `codes` counts the distinct words that have digits.
bool has_numbered_labels(const CsvColumn& column, std::int64_t words, std::size_t codes) {
  if (words < 3 || 20 * words < std::ssize(column.ends)) return false;
  if (codes > kFewWords) return true;
  std::unordered_set<std::string_view> values;
  for (std::int64_t row = 0; row < std::ssize(column.ends) && values.size() <= kFewLabels; ++row) {
    if (!is_missing_number(column[row])) values.insert(column[row]);
  }
  return values.size() <= kFewLabels;
}

/// The time from the first date to the last, by one format; infinite if it does not fit them all.
double span_of_dates(const CsvColumn& column, const std::string& format) {
  DateReader reader(format);
  double first = HUGE_VAL;
  double last = -HUGE_VAL;
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    if (is_missing_number(column[row])) continue;
    const std::optional<Date> date = reader.read_preferred(column[row]);
    if (!date) return HUGE_VAL;
    first = std::min(first, date->days());
    last = std::max(last, date->days());
  }
  return last - first;
}

/// 24-01-31 is also a day in 2031. Read so, the days of a month would spread over three decades.
bool begins_with_short_year(const CsvColumn& column) {
  const double span = span_of_dates(column, "%y-%m-%d");
  return std::isfinite(span) && span < span_of_dates(column, "%d-%m-%y") &&
         span < span_of_dates(column, "%m-%d-%y");
}

std::optional<double> days_of(const std::optional<Date>& date) {
  return date ? std::optional(date->days()) : std::nullopt;
}

}  // namespace

void FormatEvidence::add(std::int64_t row, std::optional<double> first_format,
                         std::optional<double> second_format) {
  if (first_format == second_format) return;
  std::optional<std::int64_t>& first = !second_format  ? first_only
                                       : !first_format ? second_only
                                                       : ambiguous;
  if (!first) first = row;
}

void CsvColumn::infer_types(const std::string& given_date_format) {
  constexpr std::int64_t kWordsToGiveUpDates = 20;  // Trying every format on a word is slow.
  unit = holds_clock_times(*this) ? std::string(kClockUnit) : common_unit(*this);
  DateReader reader(given_date_format);
  std::int64_t numbers = 0;
  std::int64_t dates = 0;
  std::int64_t words = 0;
  std::unordered_set<std::string_view> codes;
  for (std::int64_t row = 0; row < std::ssize(ends); ++row) {
    const std::string_view cell = (*this)[row];
    if (is_missing_number(cell)) continue;
    const bool may_be_date = words < dates + kWordsToGiveUpDates;
    if (may_be_date && reader.read_preferred(cell)) {
      date_format = given_date_format;
      has_given_date_format = true;
      ++dates;
      continue;
    }
    const std::optional<double> with_point = parse_amount(cell, '.', unit);
    const std::optional<double> with_comma = parse_amount(cell, ',', unit);
    if (with_point || with_comma) {
      decimal.add(row, with_point, with_comma);
      ++numbers;
      continue;
    }
    const auto day_first = may_be_date ? reader.read(cell, false) : std::nullopt;
    const bool is_certain = day_first && !day_first->format.starts_with("%d");
    const auto month_first = may_be_date && !is_certain ? reader.read(cell, true) : day_first;
    if (day_first || month_first) {
      order.add(row, days_of(day_first), days_of(month_first));
      ++dates;
    } else {
      ++words;
      const bool has_digit = cell.find_first_of("0123456789") != std::string_view::npos;
      if (has_digit && codes.size() <= kFewWords) codes.insert(cell);
    }
  }
  if (numbers + dates + words == 0) return;
  if (words > 0 && has_mixed_units(*this)) {
    kind = ColumnKind::numbers;  // So that reading it names the first odd cell.
  } else if (has_numbered_labels(*this, words, codes.size())) {
    kind = ColumnKind::text;
  } else {
    kind = numbers >= dates + words   ? ColumnKind::numbers
           : dates >= numbers + words ? ColumnKind::dates
                                      : ColumnKind::text;
  }
  if (kind == ColumnKind::dates && date_format.empty() && begins_with_short_year(*this))
    date_format = "%y-%m-%d";
}

}  // namespace detail

void CsvTable::Content::infer_types() {
  bool has_points = false;
  bool has_commas = false;
  for (detail::CsvColumn& column : columns) {
    column.infer_types(given.date_format);
    has_points |= column.kind == ColumnKind::numbers && column.decimal.first_only;
    has_commas |= column.kind == ColumnKind::numbers && column.decimal.second_only;
  }
  if (has_points != has_commas) usual_decimal = has_points ? '.' : ',';
}

}  // namespace cornu
