#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the trimmed text of one cell can mean.

namespace cornu::detail {

/// Whether it is empty, a spreadsheet's error, or a spelling of "not available".
bool is_missing(std::string_view cell);
/// The same among numbers, where also "-" and "none" cannot be meant as labels.
bool is_missing_number(std::string_view cell);

/// Its value if `decimal` is the decimal mark. Thousands may be set apart by the other mark, by
/// spaces or by apostrophes.
std::optional<double> parse_number(std::string_view cell, char decimal);
/// Whether it has one with either mark.
bool is_number(std::string_view cell);
/// A number's text, and the unit or currency that stood beside it.
struct Quantity {
  std::string number;
  std::string_view unit;
};

/// Its parts if it is such as "12%", "5 kg", "-$1,000" or, as accountants write that, "($1,000)".
std::optional<Quantity> parse_quantity(std::string_view cell);

/// The hours in such as 13:45 or 1:02:30.5.
std::optional<double> parse_clock(std::string_view cell);
/// Stands for those where a column has a unit.
inline constexpr std::string_view kClockUnit = "h:mm";

/// The value of a number, with `unit` beside it or without.
std::optional<double> parse_amount(std::string_view cell, char decimal, std::string_view unit);

/// The shortest text that reads as `value`.
std::string format_number(double value);

}  // namespace cornu::detail
