// What the cells of a table's columns mean.

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "cornu/data/text.h"
#include "cornu/framework/error.h"
#include "csv/cell_values.h"
#include "csv/csv_content.h"
#include "text/unicode.h"

namespace cornu {
namespace {

using detail::concat;
using detail::FormatEvidence;
using detail::in_quotes;

/// Whether the column uses the second of two formats; nothing if its cells are ambiguous. Throws if
/// it mixes both.
std::optional<bool> uses_second_format(const CsvTable& table, std::size_t column,
                                       const FormatEvidence& evidence, std::string_view what) {
  if (evidence.first_only && evidence.second_only) {
    const auto [first, second] = std::minmax(*evidence.first_only, *evidence.second_only);
    throw FileError(table.place(second, column), ": ", in_quotes(table.cell(second, column)),
                    " differs in its ", what, " from ", in_quotes(table.cell(first, column)),
                    " in row ", table.row_number(first), ". Write the whole column in one way.");
  }
  if (evidence.first_only || evidence.second_only) return evidence.second_only.has_value();
  return evidence.ambiguous ? std::nullopt : std::optional(false);
}

template <typename Parse>
std::vector<double> parse_cells(const CsvTable& table, std::size_t column,
                                std::string_view expected, Parse parse) {
  std::vector<double> values(table.size(), NAN);
  for (std::int64_t row = 0; row < table.size(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (const std::optional<double> value = parse(cell)) {
      values[row] = *value;
    } else if (!detail::is_missing_number(cell)) {
      throw FileError(table.place(row, column), ": expected ", expected, ", but found ",
                      in_quotes(cell), ". Correct the cell, or empty it.");
    }
  }
  return values;
}

/// The value of a number, with `unit` beside it or without.
std::optional<double> parse_amount(std::string_view cell, char decimal, std::string_view unit) {
  const auto quantity = unit.empty() ? std::nullopt : detail::parse_quantity(cell);
  return detail::parse_number(quantity && quantity->unit == unit ? quantity->number : cell,
                              decimal);
}

/// More values than this are amounts rather than labels.
constexpr std::size_t kFewLabels = 20;

/// The unit of all numbers but 0. Among many amounts a word is a mistake, for reading to name.
std::string common_unit(const detail::CsvColumn& column) {
  std::string_view unit;
  std::unordered_set<std::string_view> values;
  bool has_words = false;
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    const std::string_view cell = column[row];
    if (detail::is_missing_number(cell) || cell == "0") continue;
    if (detail::is_number(cell)) return {};
    const auto quantity = detail::parse_quantity(cell);
    has_words |= !quantity;
    if (!quantity) continue;
    if (!unit.empty() && quantity->unit != unit) return {};
    unit = quantity->unit;
    if (values.size() <= kFewLabels) values.insert(cell);
  }
  return has_words && values.size() <= kFewLabels ? "" : std::string(unit);
}

/// Whether most cells are amounts in a few units, as "5 kg" beside "300 g": not labels such as
/// "2Rooms", which repeat, nor ids such as "7795-CFOCW", which each have their own letters.
bool has_mixed_units(const detail::CsvColumn& column) {
  constexpr std::size_t kFewUnits = 5;
  std::unordered_set<std::string_view> units;
  std::unordered_set<std::string_view> values;
  std::int64_t quantities = 0;
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    const auto quantity = detail::parse_quantity(column[row]);
    if (!quantity) continue;
    ++quantities;
    units.insert(quantity->unit);
    if (units.size() > kFewUnits) return false;
    if (values.size() <= kFewLabels) values.insert(column[row]);
  }
  return 2 * quantities > std::ssize(column.ends) && values.size() > kFewLabels;
}

/// Whether a column of mostly numbers holds labels: tickets such as "113803" and "PC 17599", or
/// "0", "1" and "2+". Rare words, or a few such as "unknown" among many amounts, are mistakes
/// instead.
bool has_numbered_labels(const detail::CsvColumn& column, std::int64_t words) {
  constexpr std::size_t kFewWords = 4;
  if (words < 3 || 20 * words < std::ssize(column.ends)) return false;
  std::unordered_set<std::string_view> values;
  std::unordered_set<std::string_view> distinct_words;
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    const std::string_view cell = column[row];
    if (detail::is_missing_number(cell)) continue;
    if (values.size() <= kFewLabels) values.insert(cell);
    if (!detail::is_number(cell)) distinct_words.insert(cell);
    if (distinct_words.size() > kFewWords) return true;
  }
  return values.size() <= kFewLabels;
}

/// One way in which a column spells a label.
struct Spelling {
  std::string name;
  std::int64_t count = 0;
  std::int32_t id = -1;
};

/// Numbers go by their value, and before words.
using SortKey = std::pair<double, std::string>;

}  // namespace

void FormatEvidence::add(std::int64_t row, std::optional<double> first_format,
                         std::optional<double> second_format) {
  if (first_format == second_format) return;
  std::optional<std::int64_t>& first = !second_format  ? first_only
                                       : !first_format ? second_only
                                                       : ambiguous;
  if (!first) first = row;
}

void detail::CsvColumn::infer_types() {
  unit = common_unit(*this);
  std::int64_t numbers = 0;
  std::int64_t dates = 0;
  std::int64_t words = 0;
  for (std::int64_t row = 0; row < std::ssize(ends); ++row) {
    const std::string_view cell = (*this)[row];
    if (is_missing_number(cell)) continue;
    const std::optional<double> with_point = parse_amount(cell, '.', unit);
    const std::optional<double> with_comma = parse_amount(cell, ',', unit);
    if (with_point || with_comma) {
      decimal.add(row, with_point, with_comma);
      ++numbers;
    } else if (const auto [day_first, month_first] = parse_date(cell); day_first || month_first) {
      order.add(row, day_first, month_first);
      ++dates;
    } else {
      ++words;
    }
  }
  if (numbers + dates + words == 0) return;
  if (words > 0 && has_mixed_units(*this)) {
    kind = ColumnKind::numbers;  // So that reading it names the first odd cell.
  } else if (numbers >= dates + words) {
    kind = words > 0 && has_numbered_labels(*this, words) ? ColumnKind::text : ColumnKind::numbers;
  } else {
    kind = dates >= numbers + words ? ColumnKind::dates : ColumnKind::text;
  }
}

void CsvTable::Content::infer_types() {
  bool has_points = false;
  bool has_commas = false;
  for (detail::CsvColumn& column : columns) {
    column.infer_types();
    has_points |= column.kind == ColumnKind::numbers && column.decimal.first_only;
    has_commas |= column.kind == ColumnKind::numbers && column.decimal.second_only;
  }
  if (has_points != has_commas) usual_decimal = has_points ? '.' : ',';
}

ColumnKind CsvTable::kind(std::size_t column) const { return content_->at(column).kind; }

ColumnFormat CsvTable::format(std::size_t column) const {
  const detail::CsvColumn& cells = content_->at(column);
  ColumnFormat format{content_->delimiter, content_->usual_decimal};
  format.unit = cells.unit;
  if (cells.decimal.first_only) format.decimal = '.';
  if (cells.decimal.second_only) format.decimal = ',';
  if (content_->given_decimal) format.decimal = content_->given_decimal;
  if (cells.order.first_only || cells.order.second_only) {
    format.month_first = cells.order.second_only.has_value();
  }
  return format;
}

std::vector<double> CsvTable::numbers(std::size_t column, const ColumnFormat& earlier) const {
  const std::string& unit = content_->at(column).unit;
  // A plain number may stand for an amount in the earlier unit, but 0.5 may be 50% or 0.5%.
  if (earlier.unit && unit != *earlier.unit && (!unit.empty() || earlier.unit == "%") &&
      kind(column) != ColumnKind::empty) {
    throw FileError(
        '"', content_->file, "\": the numbers in ", in_quotes(names()[column]), " have ",
        unit.empty() ? "no unit" : "the unit " + in_quotes(unit), ", but the earlier table's had ",
        earlier.unit->empty() ? "none" : in_quotes(*earlier.unit), ". Write them as those were.");
  }
  const auto decimal_mark = [&] {
    if (content_->given_decimal) return *content_->given_decimal;
    const FormatEvidence& evidence = content_->at(column).decimal;
    if (const auto is_comma = uses_second_format(*this, column, evidence, "decimal mark")) {
      return *is_comma ? ',' : '.';
    }
    const std::optional<char> usual = content_->usual_decimal;
    // Another delimiter hints at another program, which may have another mark.
    const bool is_saved_alike = names().size() == 1 || content_->delimiter == earlier.delimiter;
    const bool is_known = is_saved_alike && earlier.decimal;
    const bool disagree = usual && is_known && usual != earlier.decimal;
    if (usual && !disagree) return *usual;
    if (is_known && !disagree) return *earlier.decimal;
    // Semicolons are what spreadsheets use where 1.234 is a thousand and more.
    const std::string_view ambiguous = cell(*evidence.ambiguous, column);
    if (!disagree && content_->delimiter != ';' && earlier.decimal != ',' &&
        ambiguous.find(',') == std::string_view::npos)
      return '.';
    throw FileError(place(*evidence.ambiguous, column), ": ", in_quotes(ambiguous), " could be ",
                    detail::format_number(*parse_amount(ambiguous, '.', unit)), " or ",
                    detail::format_number(*parse_amount(ambiguous, ',', unit)),
                    ". Set the option \"decimal\" to point or comma.");
  };
  return parse_cells(
      *this, column, "a plain number",
      [&, mark = decimal_mark()](std::string_view cell) { return parse_amount(cell, mark, unit); });
}

std::vector<double> CsvTable::days(std::size_t column, const ColumnFormat& earlier) const {
  const FormatEvidence& evidence = content_->at(column).order;
  auto month_first = uses_second_format(*this, column, evidence, "order of day and month");
  if (!month_first) month_first = earlier.month_first;
  if (!month_first) {
    throw FileError(place(*evidence.ambiguous, column), ": ",
                    in_quotes(cell(*evidence.ambiguous, column)),
                    " could begin with the day or the month. Write dates like 2024-01-31.");
  }
  return parse_cells(*this, column, "a date like 2024-01-31", [&](std::string_view cell) {
    const detail::DateReadings readings = detail::parse_date(cell, earlier.whole_seconds);
    return *month_first ? readings.month_first : readings.day_first;
  });
}

Categories CsvTable::categories(std::size_t column, const CategoryOptions& options) const {
  const detail::CsvColumn& cells = content_->at(column);
  std::unordered_map<std::string_view, Spelling> spellings;
  for (std::int64_t row = 0; row < size(); ++row) ++spellings[cells[row]].count;

  const char mark = content_->given_decimal.value_or(content_->usual_decimal.value_or('.'));
  std::map<SortKey, std::vector<Spelling*>> labels;
  for (auto& [text, spelling] : spellings) {
    if (detail::is_missing(text) && !(options.na_is_label && text == "NA")) continue;
    // A longer number may not survive as a double, and "1E5" is more likely a code.
    const bool may_be_number = text.size() <= 15 && text.find_first_of("eEiI") == std::string::npos;
    const auto number = may_be_number ? detail::parse_number(text, mark) : std::nullopt;
    spelling.name =
        number && options.by_value ? detail::format_number(*number) : detail::composed(text);
    const std::string key = category_key(spelling.name);
    const auto rank = number && !options.by_value ? detail::parse_number(key, mark) : number;
    labels[{rank.value_or(INFINITY), key}].push_back(&spelling);
  }

  Categories result;
  for (auto& [key, alike] : labels) {
    std::ranges::sort(alike, [](const Spelling* a, const Spelling* b) {
      return a->count != b->count ? a->count > b->count : a->name < b->name;
    });
    for (Spelling* spelling : alike) spelling->id = static_cast<std::int32_t>(result.names.size());
    result.names.push_back(alike[0]->name);
    const bool is_word = std::isinf(key.first);  // That 2.0 is 2 needs no note.
    if (is_word && alike.back()->name != alike[0]->name && result.notes.empty()) {
      result.notes.push_back(concat("In ", in_quotes(names()[column]), ", spellings such as ",
                                    in_quotes(alike.back()->name), " and ",
                                    in_quotes(alike[0]->name), " count as one."));
    }
  }
  result.ids.reserve(size());
  for (std::int64_t row = 0; row < size(); ++row) result.ids.push_back(spellings[cells[row]].id);
  return result;
}

std::string category_key(std::string_view label) {
  const std::size_t mark = label.find_first_not_of("0123456789", label.starts_with('-') ? 1 : 0);
  if (mark > 0 && mark != std::string_view::npos && (label[mark] == '.' || label[mark] == ',')) {
    const std::string_view fraction = label.substr(mark + 1);
    // Three zeros may be thousands.
    if (!fraction.empty() && fraction.size() != 3 &&
        fraction.find_first_not_of('0') == std::string_view::npos) {
      return std::string(label.substr(0, mark));
    }
  }
  return label.size() == 1 ? std::string(label) : fold_text(label);
}

}  // namespace cornu
