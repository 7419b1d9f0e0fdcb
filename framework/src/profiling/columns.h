#pragma once

#include <string>
#include <vector>

namespace cornu::detail {

/// The rows as lines, with the first column aligned left and the others right.
std::string in_columns(const std::vector<std::vector<std::string>>& rows);

/// `number` with this many decimals, independent of the locale.
std::string with_decimals(double number, int decimals);

}  // namespace cornu::detail
