// Elementwise functions that are a few others.

#include "ops/primitives/elementwise.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "cornu/framework/ops/bits.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"

namespace cornu {
namespace {

using TensorPair = std::pair<Tensor, Tensor>;

TensorPair promoted(const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  return {a.as(dtype), b.as(dtype)};
}

TensorPair promoted_to_floating(const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  const DType real = is_floating(dtype) || is_complex(dtype) ? dtype : DType::float32;
  return {a.as(real), b.as(real)};
}

TensorPair promoted_integers(std::string_view name, const Operand& a, const Operand& b) {
  if (is_integer(promote(a, b))) return promoted(a, b);
  throw TypeError(name, ": expected integers, but got ", a.dtype(), " and ", b.dtype(), ".");
}

/// The lowest and the highest finite number of `dtype`.
std::pair<double, double> finite_range(DType dtype) {
  const auto around_zero = [](double largest) { return std::pair(-largest, largest); };
  if (dtype == DType::boolean) return {0, 1};
  if (dtype == DType::float16) return around_zero(0x1.ffcp15);
  if (dtype == DType::bfloat16) return around_zero(0x1.fep127);
  if (dtype == DType::float64) return around_zero(std::numeric_limits<double>::max());
  if (!is_integer(dtype)) return around_zero(std::numeric_limits<float>::max());
  const double count = std::ldexp(1, 8 * static_cast<int>(size_of(dtype)));
  return is_unsigned(dtype) ? std::pair(0.0, count - 1) : std::pair(-count / 2, count / 2 - 1);
}

}  // namespace

Tensor saturate_cast(const Tensor& x, DType dtype) {
  const auto [low, high] = finite_range(dtype);
  if (is_floating(x.dtype())) {
    if (is_integer(dtype)) return cast(x, dtype);  // Saturates by itself.
    const auto limit = std::min(high, finite_range(x.dtype()).second);
    // Neither 16-bit float holds the other's limit.
    const Tensor wide = cast(x, promote(x.dtype(), DType::float32));
    return cast(clip(wide, std::max(low, -limit), limit), dtype);
  }
  const auto [lowest, highest] = finite_range(x.dtype());
  Tensor limited = x;
  if (low > lowest) limited = maximum(limited, static_cast<std::int64_t>(low));
  if (high < highest) limited = minimum(limited, static_cast<std::int64_t>(high));
  return cast(limited, dtype);
}

Tensor fmod(const Operand& a, const Operand& b) {
  const auto [x, y] = promoted(a, b);
  if (is_floating(x.dtype())) {
    const Tensor size = mod(where(x < 0, -x, x), abs(y));
    return where(x < 0, -size, size);
  }
  // The lowest integer has no absolute value.
  const Tensor rest = mod(x, y);
  return where(logical_and(rest, logical_xor(x < 0, y < 0)), rest - y, rest);
}

Tensor fmax(const Operand& a, const Operand& b) {
  const auto [x, y] = promoted(a, b);
  return where(logical_or(x > y, isnan(y)), x, y);
}

Tensor fmin(const Operand& a, const Operand& b) {
  const auto [x, y] = promoted(a, b);
  return where(logical_or(x < y, isnan(y)), x, y);
}

Tensor gcd(const Operand& a, const Operand& b) {
  auto [x, y] = promoted_integers("gcd", a, b);
  // Euclid's algorithm. By Lamé's theorem it takes at most 1.44 steps for each bit.
  for (std::size_t steps = 12 * size_of(x.dtype()) + 2; steps > 0; --steps) {
    const Tensor done = equal(y, 0);
    const Tensor rest = mod(x, where(done, 1, y));
    x = where(done, x, y);
    y = rest;
    if (y.has_values() && !any(y).item<bool>()) break;
  }
  return abs(x);
}

Tensor lcm(const Operand& a, const Operand& b) {
  const auto [x, y] = promoted_integers("lcm", a, b);
  const Tensor divisor = gcd(x, y);
  return abs(floor_divide(x, where(divisor, divisor, 1)) * y);
}

Tensor copysign(const Operand& a, const Operand& b) {
  const auto [x, signs] = promoted_to_floating(a, b);
  return where(signbit(signs), -abs(x), abs(x));
}

Tensor heaviside(const Operand& x, const Operand& at_zero) {
  const auto [value, middle] = promoted_to_floating(x, at_zero);
  return where(equal(value, 0), middle, maximum(sign(value), 0));
}

Tensor cbrt(const Tensor& x) {
  // In 32 bits the exponent is too far from a third for the root of a cube to be whole.
  const Tensor wide = cast(x, DType::float64);
  return cast(copysign(power(abs(wide), 1.0 / 3), wide), detail::as_floating(x).dtype());
}

Tensor hypot(const Operand& a, const Operand& b) {
  const auto [x, y] = promoted_to_floating(a, b);
  const Tensor longer = maximum(abs(x), abs(y));
  const Tensor ratio = divide_no_nan(minimum(abs(x), abs(y)), longer);
  return where(logical_or(isinf(x), isinf(y)), HUGE_VAL, longer * sqrt(1 + square(ratio)));
}

Tensor ldexp(const Tensor& x, const Operand& exponent) {
  if (!is_integer(exponent.dtype())) {
    throw TypeError("ldexp: the exponent must be an integer, but is ", exponent.dtype(), ".");
  }
  // No exponent beyond these changes the result, and a third of one never overflows.
  const Tensor whole = clip(exponent.as(DType::float64), -2100, 2100);
  const Tensor third = trunc(whole / 3);
  const Tensor factor = exp2(third);
  return cast(cast(x, DType::float64) * exp2(whole - 2 * third) * factor * factor,
              detail::as_floating(x).dtype());
}

Tensor logaddexp2(const Operand& a, const Operand& b) {
  const auto [x, y] = promoted_to_floating(a, b);
  const Tensor high = where(x < y, y, x);
  const Tensor gap = where(logical_and(equal(x, y), isinf(x)), 0, where(x < y, x, y) - high);
  return high + log1p(exp2(gap)) / std::numbers::ln2;
}

Tensor deg2rad(const Tensor& x) { return x * (std::numbers::pi / 180); }

Tensor rad2deg(const Tensor& x) { return x * (180 / std::numbers::pi); }

Tensor round(const Tensor& x, int decimals) {
  if (is_complex(x.dtype())) return complex(round(real(x), decimals), round(imag(x), decimals));
  const bool is_real = is_floating(x.dtype());
  if (decimals >= 0 && !is_real) return x;
  if (decimals == 0) return round(x);
  const Tensor wide = cast(x, is_real ? promote(x.dtype(), DType::float32) : DType::float64);
  const double unit = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  // The unit may be infinite, and so may the product with it.
  const Tensor count = round(decimals > 0 ? wide * unit : wide / unit);
  const Tensor rounded = decimals > 0 ? count / unit : where(equal(count, 0), count, count * unit);
  return cast(where(isfinite(count), rounded, wide), x.dtype());
}

Tensor isposinf(const Tensor& x) { return logical_and(isinf(x), x > 0); }

Tensor isneginf(const Tensor& x) { return logical_and(isinf(x), x < 0); }

Tensor select(const std::vector<Tensor>& conditions, const std::vector<Operand>& choices,
              const Operand& otherwise) {
  if (conditions.empty() || conditions.size() != choices.size()) {
    throw ValueError("select: expected one or more conditions and a choice for each, but got ",
                     conditions.size(), " and ", choices.size(), ".");
  }
  Tensor chosen = where(conditions.back(), choices.back(), otherwise);
  for (std::size_t i = choices.size() - 1; i-- > 0;) {
    chosen = where(conditions[i], choices[i], chosen);
  }
  return chosen;
}

}  // namespace cornu
