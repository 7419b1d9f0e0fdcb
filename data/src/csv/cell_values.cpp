#include "csv/cell_values.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "cornu/io/ascii.h"
#include "text/unicode.h"

namespace cornu::detail {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {},
                            [](char letter) { return io::lower_case(letter); });
}

bool is_one_of(std::string_view text, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return is_word(text, word); });
}

/// Takes the first of `starts` that `text` starts with off it, and returns that.
std::string_view take(std::string_view& text, Words starts) {
  for (const std::string_view start : starts) {
    if (!is_word(text.substr(0, start.size()), start)) continue;
    text.remove_prefix(start.size());
    return start;
  }
  return {};
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<double> parse_plain(std::string_view text, char decimal) {
  double value = 0;
  const char* const first = text.data();
  const char* const end = first + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto [stop, error] = fast_float::from_chars_advanced(first, end, value, options);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_grouped(std::string_view text, char decimal) {
  std::string plain(take_digits(text));
  if (plain.empty() || plain.size() > 3 || plain[0] == '0') return std::nullopt;
  const std::string_view mark =
      take(text, {decimal == '.' ? "," : ".", " ", "\u00a0", "\u202f", "'", "\u2019"});
  if (mark.empty()) return std::nullopt;
  do {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  } while (!take(text, {mark}).empty());
  if (!text.empty() && text[0] != decimal) return std::nullopt;
  return parse_plain(plain.append(text), decimal);
}

}  // namespace

bool is_missing(std::string_view cell) {
  if (cell.empty()) return true;
  if (is_digit(cell[0])) return false;
  return is_one_of(
      cell, {"na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "\\n", "?", "#n/a", "#nv",
             "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"});
}

bool is_missing_number(std::string_view cell) {
  if (!cell.empty() && is_digit(cell.back())) return false;
  return is_missing(cell) ||
         is_one_of(cell, {"-", "--", "\u2013", "\u2014", ".", "..", "none", "nil", "missing"});
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  if (cell.empty()) return std::nullopt;
  const std::string_view sign = is_digit(cell[0]) ? "" : take(cell, {"-", "+", "\u2212"});
  if (cell.empty() || cell[0] == '-') return std::nullopt;
  std::optional<double> value = parse_plain(cell, decimal);
  if (!value) value = parse_grouped(cell, decimal);
  if (!value || std::isnan(*value)) return std::nullopt;
  return sign.empty() || sign == "+" ? *value : -*value;
}

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

std::optional<Quantity> parse_quantity(std::string_view cell) {
  const bool is_debit = cell.starts_with('(') && cell.ends_with(')');
  if (is_debit) cell = cell.substr(1, cell.size() - 2);
  const std::string sign(is_debit ? "-" : take(cell, {"-"}));
  std::string_view unit = take(cell, {"$", "\u20ac", "\u00a3", "\u00a5"});
  if (unit.empty()) {
    if (is_debit) return {};
    const std::size_t unit_start = cell.find_last_of("0123456789") + 1;
    const std::string_view rest = cell.substr(unit_start);
    // "3A", "3+" and "3rd" are labels.
    if (rest != "%" && (rest.size() < 2 || is_one_of(rest, {"st", "nd", "rd", "th"}))) return {};
    unit = trimmed(rest);
    cell = cell.substr(0, unit_start);
  }
  Quantity quantity{sign + std::string(trimmed(cell)), unit};
  return is_number(quantity.number) ? std::optional(quantity) : std::nullopt;
}

std::optional<double> parse_clock(std::string_view cell) {
  const std::optional<double> hours = parse_plain(take_digits(cell), '.');
  const std::string_view minutes = take(cell, {":"}).empty() ? "" : take_digits(cell);
  double seconds = 0;
  if (!cell.empty()) seconds = cell[0] == ':' ? parse_plain(cell.substr(1), '.').value_or(-1) : -1;
  if (!hours || minutes.size() != 2 || minutes[0] > '5' || !(seconds >= 0 && seconds < 61))
    return std::nullopt;
  return *hours + parse_plain(minutes, '.').value_or(0) / 60 + seconds / 3600;
}

std::optional<double> parse_amount(std::string_view cell, char decimal, std::string_view unit) {
  if (unit == kClockUnit) return parse_clock(cell);
  const auto quantity = unit.empty() ? std::nullopt : parse_quantity(cell);
  return parse_number(quantity && quantity->unit == unit ? quantity->number : cell, decimal);
}

std::string format_number(double value) {
  std::array<char, 64> text = {};
  const bool is_whole = std::abs(value) < 1e15 && value == std::trunc(value);
  char* const end = text.data() + text.size();
  return {text.data(), is_whole ? std::to_chars(text.data(), end, std::llround(value)).ptr
                                : std::to_chars(text.data(), end, value).ptr};
}

}  // namespace cornu::detail
