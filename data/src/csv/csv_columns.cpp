// The values of a table's columns: numbers, dates and labels.

#include <algorithm>
#include <cmath>
#include <map>

#include "cornu/data/text.h"
#include "cornu/framework/error.h"
#include "csv/cell_values.h"
#include "csv/csv_content.h"
#include "csv/dates.h"
#include "text/unicode.h"

namespace cornu {
namespace {

using detail::concat;
using detail::FormatEvidence;
using detail::in_quotes;
using detail::parse_amount;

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
ParsedColumn parse_cells(const detail::CsvColumn& cells, Parse parse) {
  ParsedColumn parsed = {std::vector<double>(cells.ends.size(), NAN)};
  for (std::int64_t row = 0; row < std::ssize(cells.ends); ++row) {
    if (const std::optional<double> value = parse(cells[row])) {
      parsed.values[row] = *value;
    } else if (!detail::is_missing_number(cells[row])) {
      parsed.odd_rows.push_back(row);
    }
  }
  return parsed;
}

std::vector<double> without_odd_cells(const CsvTable& table, std::size_t column,
                                      ParsedColumn parsed, std::string_view expected) {
  if (parsed.odd_rows.empty()) return std::move(parsed.values);
  const std::int64_t row = parsed.odd_rows[0];
  throw FileError(table.place(row, column), ": expected ", expected, ", but found ",
                  in_quotes(table.cell(row, column)), ". Correct the cell, or empty it.");
}

ParsedColumn parse_days(const CsvTable& table, std::size_t column, const detail::CsvColumn& cells,
                        const ColumnFormat& earlier) {
  std::string preferred = earlier.date_format.empty() ? cells.date_format : earlier.date_format;
  if (cells.has_given_date_format) preferred = cells.date_format;
  std::optional<bool> month_first = false;
  if (!cells.has_given_date_format && !preferred.starts_with("%y")) {
    month_first = uses_second_format(table, column, cells.order, "order of day and month");
    // The table's own evidence counts for more than an earlier table's format.
    if (cells.order.first_only || cells.order.second_only) preferred.clear();
    // One such as %d.%m.%Y says nothing of 1/2/2024, which another program wrote.
    const bool shows_order = preferred.starts_with("%d") || preferred.starts_with("%m");
    if (shows_order && preferred.find_first_of(".b") == std::string::npos)
      month_first = preferred.starts_with("%m");
  }
  if (!month_first) {
    throw FileError(table.place(*cells.order.ambiguous, column), ": ",
                    in_quotes(cells[*cells.order.ambiguous]),
                    " could begin with the day or the month. Write dates like 2024-01-31, or set ",
                    "the option \"date-format\" to such as %d/%m/%Y.");
  }
  detail::DateReader reader(preferred);
  return parse_cells(cells, [&](std::string_view cell) -> std::optional<double> {
    std::optional<detail::Date> date = reader.read(cell, *month_first);
    if (!date) return std::nullopt;
    if (earlier.whole_seconds)
      date->since_1970 = std::chrono::floor<std::chrono::seconds>(date->since_1970);
    return date->days();
  });
}

/// The format of a column's first date, if the column shows how to read that.
std::string date_format_of(const detail::CsvColumn& cells) {
  const FormatEvidence& order = cells.order;
  const bool is_open = order.ambiguous && !order.first_only && !order.second_only;
  if (!cells.date_format.empty() || cells.kind != ColumnKind::dates || is_open)
    return cells.date_format;
  detail::DateReader reader;
  for (std::int64_t row = 0; row < std::ssize(cells.ends); ++row) {
    if (const auto date = reader.read(cells[row], order.second_only.has_value()))
      return std::string(date->format);
  }
  return "";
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

ColumnKind CsvTable::kind(std::size_t column) const { return content_->at(column).kind; }

ColumnFormat CsvTable::format(std::size_t column) const {
  const detail::CsvColumn& cells = content_->at(column);
  ColumnFormat format{content_->delimiter, content_->usual_decimal};
  format.unit = cells.unit;
  if (cells.decimal.first_only) format.decimal = '.';
  if (cells.decimal.second_only) format.decimal = ',';
  if (content_->given.decimal) format.decimal = content_->given.decimal;
  format.date_format = date_format_of(cells);
  return format;
}

std::vector<double> CsvTable::numbers(std::size_t column, const ColumnFormat& earlier) const {
  return without_odd_cells(*this, column, parse(column, ColumnKind::numbers, earlier),
                           "a plain number");
}

std::vector<double> CsvTable::days(std::size_t column, const ColumnFormat& earlier) const {
  return without_odd_cells(*this, column, parse(column, ColumnKind::dates, earlier),
                           "a date like 2024-01-31");
}

ParsedColumn CsvTable::parse(std::size_t column, ColumnKind kind,
                             const ColumnFormat& earlier) const {
  if (kind == ColumnKind::dates) return parse_days(*this, column, content_->at(column), earlier);
  // A short table has too few clock times to show them.
  const std::string unit =
      earlier.unit == detail::kClockUnit ? *earlier.unit : content_->at(column).unit;
  // A plain number may stand for an amount in the earlier unit, but 0.5 may be 50% or 0.5%.
  if (earlier.unit && unit != *earlier.unit && (!unit.empty() || earlier.unit == "%") &&
      content_->at(column).kind != ColumnKind::empty) {
    throw FileError(
        '"', content_->file, "\": the numbers in ", in_quotes(names()[column]), " have ",
        unit.empty() ? "no unit" : "the unit " + in_quotes(unit), ", but the earlier table's had ",
        earlier.unit->empty() ? "none" : in_quotes(*earlier.unit), ". Write them as those were.");
  }
  const auto decimal_mark = [&] {
    if (content_->given.decimal) return *content_->given.decimal;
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
  return parse_cells(content_->at(column), [&, mark = decimal_mark()](std::string_view cell) {
    return parse_amount(cell, mark, unit);
  });
}

Categories CsvTable::categories(std::size_t column, const CategoryOptions& options) const {
  const detail::CsvColumn& cells = content_->at(column);
  std::unordered_map<std::string_view, Spelling> spellings;
  for (std::int64_t row = 0; row < size(); ++row) ++spellings[cells[row]].count;

  const char mark = content_->given.decimal.value_or(content_->usual_decimal.value_or('.'));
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
