#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "console.h"

// The parts that the report's sections share. Their text must be escaped already.

namespace cornu::cli {

inline std::string percent(double fraction) {
  return concat(std::round(1000 * fraction) / 10, '%');
}

inline std::string heading(std::string_view title, std::string_view explanation) {
  return concat("<h2>", title, "</h2><p>", explanation, "</p>\n");
}

inline std::string block(std::string_view style, std::string_view content) {
  return concat("<div class='", style, "'>", content, "</div>\n");
}

}  // namespace cornu::cli
