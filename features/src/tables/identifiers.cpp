#include "tables/identifiers.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <unordered_set>

#include "cornu/data/text.h"

namespace cornu::detail {
namespace {

/// With fewer rows, even a useful column may have another value in each.
constexpr std::int64_t kFewestRowsToJudge = 20;

/// The last word of "CustomerID", "row_number" or "Sr. No.", in lower case.
std::string last_word(std::string_view name) {
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  name = name.substr(0, name.find_last_not_of(".:") + 1);
  std::size_t start = name.find_last_of(" _-.") + 1;
  for (std::size_t i = start + 1; i < name.size(); ++i) {
    if (is_lower(name[i - 1]) && is_upper(name[i])) start = i;
  }
  return fold_text(name.substr(start));
}

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Whether more than a `share` of the rows have a value that no earlier row has.
bool is_distinct(const CsvTable& table, std::size_t column, double share) {
  std::unordered_set<std::string_view> distinct;
  for (std::int64_t row = 0; row < table.size(); ++row) {
    distinct.insert(table.cell(row, column));
    if (static_cast<double>(distinct.size()) > share * static_cast<double>(table.size()))
      return true;
  }
  return false;
}

/// The whole numbers of a column, without its other cells.
std::vector<std::int64_t> whole_numbers(const CsvTable& table, std::size_t column) {
  std::vector<std::int64_t> numbers;
  for (std::int64_t row = 0; row < table.size(); ++row) {
    const std::string_view cell = table.cell(row, column);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
    if (error == std::errc() && end == cell.data() + cell.size()) numbers.push_back(number);
  }
  return numbers;
}

/// Whether they count up from about 1, or 1001 or the like. Half may be missing, as in a part of a
/// larger table.
bool is_counter(const std::vector<std::int64_t>& numbers) {
  constexpr std::int64_t kLatestStart = 10;
  const std::int64_t first = numbers.front();
  const bool starts_round = first <= kLatestStart || (first >= 1000 && first % 1000 <= 1);
  return first >= 0 && starts_round &&
         std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() &&
         numbers.back() - first <= 2 * std::ssize(numbers);
}

/// A series has a time or a position that counts up too.
bool is_named_as_axis(const std::string& name) {
  std::string word = last_word(name);
  if (word.ends_with('s')) word.pop_back();
  return is_among(word, {"x", "t", "time", "step", "second", "minute", "hour", "day", "week",
                         "month", "year", "age", "period", "quarter", "timestamp"});
}

constexpr std::string_view kNumberedThings[] = {
    "number",  "account", "case", "customer", "employee", "invoice",    "order",
    "patient", "record",  "row",  "serial",   "ticket",   "transaction"};

bool is_named_as_identifier(const std::string& name) {
  const std::string word = last_word(name);
  const bool ends_with_id =
      word.ends_with("id") && !word.ends_with("aid") &&
      !is_among(word, {"acid", "bid", "fluid", "grid", "liquid", "mid", "solid", "valid"});
  const std::string folded = fold_text(name);
  const bool starts_with_id = folded.starts_with("id_") || folded.starts_with("id ") ||
                              (name.starts_with("ID") && folded.ends_with("number"));
  // Unlike a "Reynolds number".
  const auto is_numbered = [&](std::string_view thing) { return folded.starts_with(thing); };
  const bool is_serial = word == "number" && std::ranges::any_of(kNumberedThings, is_numbered);
  return starts_with_id || is_serial || ends_with_id || is_among(word, {"no", "nr", "serial"}) ||
         is_among(folded, {"index", "idx", "row", "key", "#", "unnamed: 0", "account", "customer",
                           "client", "invoice", "member", "patient", "phone", "sku", "user"});
}

}  // namespace

bool is_unique(const CsvTable& table, std::size_t column) {
  return is_distinct(table, column, 1 - 0.5 / static_cast<double>(table.size()));
}

bool is_key(const CsvTable& table, std::size_t column) {
  return is_named_as_identifier(table.names()[column]) && is_unique(table, column);
}

bool is_named_as_date(const std::string& name) {
  return is_among(last_word(name), {"date", "datetime", "timestamp", "time", "year"});
}

bool is_named_as_period(const std::string& name) {
  return is_among(last_word(name), {"period", "quarter", "month", "week", "day", "hour", "minute"});
}

bool is_identifier(const CsvTable& table, std::size_t column) {
  if (table.size() < kFewestRowsToJudge) return false;
  if (table.kind(column) == ColumnKind::text || is_version1_identifier(table, column)) {
    return is_distinct(table, column, 0.5);
  }
  // Nearly all, since a row of totals has none.
  const std::vector<std::int64_t> numbers = whole_numbers(table, column);
  if (10 * std::ssize(numbers) < 9 * table.size()) return false;
  const std::string& name = table.names()[column];
  if (last_word(name) == "id") return is_distinct(table, column, 0.5);
  if (is_named_as_identifier(name) && is_distinct(table, column, 0.98)) return true;
  const bool is_only_input = table.names().size() == 2;
  return is_counter(numbers) && !is_named_as_axis(name) && !is_only_input;
}

bool holds_codes(const CsvTable& table, std::size_t column) {
  constexpr std::size_t kFewCodes = 60;
  constexpr std::size_t kMostNamedCodes = 1000;
  const bool is_named_so =
      is_among(last_word(table.names()[column]), {"code", "id", "postcode", "zip", "zipcode"});
  std::unordered_set<std::string_view> distinct;
  for (std::int64_t row = 0; row < table.size(); ++row) {
    distinct.insert(table.cell(row, column));
    if (distinct.size() > (is_named_so ? kMostNamedCodes : kFewCodes)) return false;
  }
  const auto is_padded = [](std::string_view cell) {
    return cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9';
  };
  return 4 * std::ssize(distinct) <= table.size() &&
         (is_named_so || std::ranges::any_of(distinct, is_padded));
}

bool is_version1_identifier(const CsvTable& table, std::size_t column) {
  const std::string& name = table.names()[column];
  const std::string folded = fold_text(name);
  const bool is_named_so = is_among(folded, {"id", "index", "unnamed: 0"}) ||
                           folded.ends_with("_id") || folded.ends_with(" id") ||
                           name.ends_with("Id");
  return table.size() >= kFewestRowsToJudge &&
         (is_named_so || table.kind(column) == ColumnKind::text) && is_distinct(table, column, 0.5);
}

}  // namespace cornu::detail
