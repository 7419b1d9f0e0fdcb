#include "profiling/columns.h"

#include <algorithm>
#include <charconv>

namespace cornu::detail {

std::string in_columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += i == 0 ? row[i] + padding : "  " + padding + row[i];
    }
    text += '\n';
  }
  return text;
}

std::string with_decimals(double number, int decimals) {
  char digits[400];  // The largest double has 309.
  return {digits, std::to_chars(std::begin(digits), std::end(digits), number,
                                std::chars_format::fixed, decimals)
                      .ptr};
}

}  // namespace cornu::detail
