#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <type_traits>

// The scalar form of each elementwise function: the definition of its results.
namespace cornu::kernels::plain {

// Signed overflow is undefined, so integers do their arithmetic unsigned.
auto wrapping(std::floating_point auto x) { return x; }
auto wrapping(std::integral auto x) { return static_cast<std::make_unsigned_t<decltype(x)>>(x); }

template <typename T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

using std::ceil, std::cos, std::cosh, std::erf, std::erfc, std::exp, std::expm1, std::floor,
    std::log, std::log1p, std::sin, std::sinh, std::sqrt, std::tan, std::tanh, std::trunc;
using std::isfinite, std::isinf, std::isnan;

// Going through double, as the standard overloads do, would lose the low bits of an int64.
// clang-format off
inline std::int64_t floor(std::int64_t x) { return x; }
inline std::int64_t ceil(std::int64_t x) { return x; }
inline std::int64_t trunc(std::int64_t x) { return x; }
auto round(std::integral auto x) { return x; }
auto round(std::floating_point auto x) { return std::nearbyint(x); }

auto negative(auto x) { return -wrapping(x); }
auto abs(std::floating_point auto x) { return std::abs(x); }
auto abs(std::integral auto x) { return is_negative(x) ? negative(x) : wrapping(x); }
template <typename T> T sign(T x) { return x > 0 ? 1 : is_negative(x) ? -1 : x; }
auto square(auto x) { return wrapping(x) * wrapping(x); }
template <typename T> T relu(T x) { return is_negative(x) ? 0 : x; }
auto reciprocal(auto x) { return 1 / x; }
auto rsqrt(auto x) { return 1 / sqrt(x); }
auto arcsin(auto x) { return std::asin(x); }
auto arccos(auto x) { return std::acos(x); }
auto arctan(auto x) { return std::atan(x); }
auto arcsinh(auto x) { return std::asinh(x); }
auto arccosh(auto x) { return std::acosh(x); }
auto arctanh(auto x) { return std::atanh(x); }
auto sigmoid(auto x) { return 1 / (1 + exp(-x)); }
auto softplus(auto x) { return relu(x) + log1p(exp(-abs(x))); }
auto silu(auto x) { return x / (1 + exp(-x)); }
inline bool logical_not(bool x) { return !x; }

auto add(auto a, auto b) { return wrapping(a) + wrapping(b); }
auto subtract(auto a, auto b) { return wrapping(a) - wrapping(b); }
auto multiply(auto a, auto b) { return wrapping(a) * wrapping(b); }
auto divide(auto a, auto b) { return a / b; }
auto maximum(auto a, auto b) { return a < b || isnan(b) ? b : a; }
auto minimum(auto a, auto b) { return a > b || isnan(b) ? b : a; }
auto arctan2(auto y, auto x) { return std::atan2(y, x); }
template <typename T> T if_positive(T gate, T x) { return gate > 0 ? x : 0; }

bool equal(auto a, auto b) { return a == b; }
bool not_equal(auto a, auto b) { return a != b; }
bool less(auto a, auto b) { return a < b; }
bool less_equal(auto a, auto b) { return a <= b; }
bool greater(auto a, auto b) { return a > b; }
bool greater_equal(auto a, auto b) { return a >= b; }
inline bool logical_and(bool a, bool b) { return a && b; }
inline bool logical_or(bool a, bool b) { return a || b; }

auto clip(auto x, auto low, auto high) { return minimum(maximum(x, low), high); }
template <typename T> T relu6(T x) { return clip(x, T{0}, T{6}); }
auto multiply_add(auto a, auto b, auto c) { return a * b + c; }
auto where(bool condition, auto a, auto b) { return condition ? a : b; }
// clang-format on

inline double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
inline double gelu(double x) { return x * normal_cdf(x); }
inline double gelu_slope(double x) {
  return normal_cdf(x) + x * exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

inline double erfinv(double x) {
  const double size = std::abs(x);
  if (!(size < 1)) return size == 1 ? x * HUGE_VAL : std::nan("");
  // Winitzki's approximation has two digits or more, and each of Halley's steps triples them.
  constexpr double kShape = 0.147;
  const double spread = -log1p(-size) - log1p(size);
  const double middle = 2 / (std::numbers::pi * kShape) - spread / 2;
  double y = size < 0.1 ? size : sqrt(sqrt(middle * middle + spread / kShape) - middle);
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? erf(y) - size : (1 - size) - erfc(y);
    y -= excess / (2 * std::numbers::inv_sqrtpi * exp(-y * y) + y * excess);
  }
  return std::copysign(y, x);
}

/// The remainder of `floor_divide`, which has the divisor's sign.
template <typename T>
T mod(T a, T b) {
  T rest = 0;
  if constexpr (std::floating_point<T>) {
    rest = std::fmod(a, b);
  } else if (b != 0 && !(is_negative(b) && b + 1 == 0)) {  // The least integer over -1 would trap.
    rest = a % b;
  }
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
}

template <std::floating_point T>
T floor_divide(T a, T b) {
  if (b == 0) return a / b;
  // floor(a / b) would disagree with `mod` where the quotient rounds up to a whole number.
  const T rest = std::fmod(a, b);
  return std::nearbyint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
}

template <std::integral T>
T floor_divide(T a, T b) {
  if (b == 0) return 0;
  if (is_negative(b) && b + 1 == 0) return negative(a);
  return a / b - (a % b != 0 && is_negative(a) != is_negative(b) ? 1 : 0);
}

auto power(std::floating_point auto base, auto exponent) { return std::pow(base, exponent); }

template <std::integral T>
T power(T base, T exponent) {
  if (is_negative(exponent) && abs(base) != 1) return 0;
  T result = 1;
  for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
    if (bits & 1) result = multiply(result, base);
    base = square(base);
  }
  return result;
}

}  // namespace cornu::kernels::plain
