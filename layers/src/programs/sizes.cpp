#include <cmath>

#include "cornu/layers/internal/programs.h"

namespace cornu::detail {
namespace {

[[noreturn]] void refuse_size_result(std::string_view function, Scalar a, Scalar b) {
  throw ValueError("`", function, "` of the sizes ", a.real(), " and ", b.real(),
                   " is undefined or too large");
}

/// Sizes stay below this, so that a double holds each exactly.
constexpr double kLargestSize = 0x1p53;

double real_arithmetic(std::string_view function, double x, double y) {
  if (function == "add") return x + y;
  if (function == "sub") return x - y;
  if (function == "mul") return x * y;
  if (function == "truediv") return x / y;
  if (function == "pow") return std::pow(x, y);
  if (function == "floor") return std::floor(x);
  double remainder = std::fmod(x, y);
  if (remainder != 0 && (remainder < 0) != (y < 0)) remainder += y;  // It has the divisor's sign.
  if (function == "mod") return remainder;
  if (function == "floordiv") return std::round((x - remainder) / y);
  throw UnsupportedError("sizes have no function \"", function, '"');
}

}  // namespace

Scalar size_arithmetic(std::string_view function, Scalar a, Scalar b) {
  const double x = a.real();
  const double y = b.real();
  if (function == "eq") return x == y;
  if (function == "ne") return x != y;
  if (function == "lt") return x < y;
  if (function == "le") return x <= y;
  if (function == "and") return x != 0 && y != 0;
  if (function == "or") return x != 0 || y != 0;

  const double result = real_arithmetic(function, x, y);
  if (!std::isfinite(result)) refuse_size_result(function, a, b);
  const bool has_real = is_floating(a.dtype()) || is_floating(b.dtype());
  const bool is_fraction = function == "truediv" || (function == "pow" && y < 0);
  if (function != "floor" && (has_real || is_fraction)) return result;
  if (std::abs(result) >= kLargestSize) refuse_size_result(function, a, b);
  return static_cast<std::int64_t>(result);
}

}  // namespace cornu::detail
