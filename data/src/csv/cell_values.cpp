#include "csv/cell_values.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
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

/// Takes a number of `fewest` to `most` digits off `text`, or returns -1.
int take_integer(std::string_view& text, std::size_t fewest, std::size_t most) {
  std::string_view rest = text;
  const std::string_view digits = take_digits(rest);
  if (digits.size() < fewest || digits.size() > most) return -1;
  text = rest;
  int value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

int take_month_name(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  for (int month = 0; month < 12; ++month) {
    if (!take(text, {kMonths[month], kMonths[month].substr(0, 3)}).empty()) return month + 1;
  }
  return -1;
}

/// The part of a day that follows a date, such as "T13:45:10.5+02:00" or " 1:45 PM".
std::optional<double> parse_time(std::string_view text, bool whole_seconds) {
  if (text.empty()) return 0;
  if (take(text, {"t", " "}).empty()) return std::nullopt;
  int hours = take_integer(text, 1, 2);
  int minutes = take(text, {":"}).empty() ? -1 : take_integer(text, 2, 2);
  const int seconds = take(text, {":"}).empty() ? 0 : take_integer(text, 2, 2);
  if (std::min({hours, minutes, seconds}) < 0 || hours > 24 || minutes > 59) return std::nullopt;
  double fraction = 0;
  if (!take(text, {"."}).empty()) {
    fraction = parse_plain("0." + std::string(take_digits(text)), '.').value_or(0);
  }
  if (const std::string_view half = take(text, {" am", " pm"}); !half.empty()) {
    hours = hours % 12 + (half == " pm" ? 12 : 0);
  }
  if (const std::string_view sign = take(text, {"+", "-"}); !sign.empty()) {
    int offset = take_integer(text, 4, 4);
    if (offset < 0) offset = 100 * take_integer(text, 2, 2);
    if (offset < 0) return std::nullopt;
    if (!take(text, {":"}).empty()) offset += std::max(take_integer(text, 2, 2), 0);
    minutes += (sign == "+" ? -1 : 1) * (offset / 100 * 60 + offset % 100);
  }
  take(text, {"z", " utc"});
  if (!text.empty()) return std::nullopt;
  return (3600 * hours + 60 * minutes + seconds + (whole_seconds ? 0 : fraction)) / 86400.0;
}

std::optional<double> days_of(int year, int month, int day, std::string_view time,
                              bool whole_seconds) {
  if (std::min({year, month, day}) < 0) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  const std::optional<double> fraction = parse_time(time, whole_seconds);
  if (!date.ok() || !fraction) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) + *fraction;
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
  const std::string sign(take(cell, {"-"}));
  std::string_view unit = take(cell, {"$", "\u20ac", "\u00a3", "\u00a5"});
  if (unit.empty()) {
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

std::string format_number(double value) {
  std::array<char, 64> text = {};
  const bool is_whole = std::abs(value) < 1e15 && value == std::trunc(value);
  char* const end = text.data() + text.size();
  return {text.data(), is_whole ? std::to_chars(text.data(), end, std::llround(value)).ptr
                                : std::to_chars(text.data(), end, value).ptr};
}

DateReadings parse_date(std::string_view cell, bool whole_seconds) {
  const auto take_mark = [&] { return take(cell, {"-", "/", ".", ", ", " "}); };
  const auto take_field = [&](std::size_t fewest, std::size_t most) {
    return take_mark().empty() ? -1 : take_integer(cell, fewest, most);
  };
  const auto certain = [&](int year, int month, int day) {
    const std::optional<double> days = days_of(year, month, day, cell, whole_seconds);
    return DateReadings{days, days};
  };

  if (const int year = take_integer(cell, 4, 4); year >= 0) {
    const int month = take_field(1, 2);
    return certain(year, month, take_field(1, 2));
  }
  if (const int month = take_month_name(cell); month >= 0) {
    const int day = take_field(1, 2);
    return certain(take_field(4, 4), month, day);
  }
  const int first = take_integer(cell, 1, 2);
  const std::string_view mark = take_mark();
  if (first < 0 || mark.empty()) return {};
  const int named_month = take_month_name(cell);
  const int second = named_month >= 0 ? named_month : take_integer(cell, 1, 2);
  const int year = take_field(4, 4);
  if (named_month >= 0 || mark == ".") return certain(year, second, first);
  return {days_of(year, second, first, cell, whole_seconds),
          days_of(year, first, second, cell, whole_seconds)};
}

}  // namespace cornu::detail
