#pragma once

#include <vector>

#include "cornu/framework/operand.h"

// Elementwise arithmetic. Operands broadcast as in NumPy, and their dtypes combine by `promote`.

namespace cornu {

/// `x` converted to `dtype`. A real number becomes an integer by dropping its fraction and
/// saturating, and NaN becomes 0.
Tensor cast(const Tensor& x, DType dtype);

/// a + b.
Tensor add(const Operand& a, const Operand& b);
/// a - b.
Tensor subtract(const Operand& a, const Operand& b);
/// a * b.
Tensor multiply(const Operand& a, const Operand& b);
/// a / b, in floating point even for integers.
Tensor divide(const Operand& a, const Operand& b);
/// a / b, and 0 where b is 0.
Tensor divide_no_nan(const Operand& a, const Operand& b);
/// a / b, rounded down.
Tensor floor_divide(const Operand& a, const Operand& b);
/// The remainder of `floor_divide`, which has the sign of b.
Tensor mod(const Operand& a, const Operand& b);
/// a to the power b.
Tensor power(const Operand& a, const Operand& b);
/// The larger of the two; NaN if either is.
Tensor maximum(const Operand& a, const Operand& b);
/// The smaller of the two; NaN if either is.
Tensor minimum(const Operand& a, const Operand& b);
/// `x` limited to [low, high].
Tensor clip(const Tensor& x, const Operand& low, const Operand& high);

/// -x.
Tensor negative(const Tensor& x);
/// |x|.
Tensor abs(const Tensor& x);
/// -1, 0 or 1.
Tensor sign(const Tensor& x);
/// x * x.
Tensor square(const Tensor& x);
/// The square root.
Tensor sqrt(const Tensor& x);
/// 1 / sqrt(x).
Tensor rsqrt(const Tensor& x);
/// 1 / x.
Tensor reciprocal(const Tensor& x);
/// e to the power x.
Tensor exp(const Tensor& x);
/// 2 to the power x.
Tensor exp2(const Tensor& x);
/// exp(x) - 1, accurate near 0.
Tensor expm1(const Tensor& x);
/// The natural logarithm.
Tensor log(const Tensor& x);
/// log(1 + x), accurate near 0.
Tensor log1p(const Tensor& x);
/// The logarithm to base 2.
Tensor log2(const Tensor& x);
/// The logarithm to base 10.
Tensor log10(const Tensor& x);
/// log(exp(a) + exp(b)), without overflow.
Tensor logaddexp(const Operand& a, const Operand& b);
/// The sine.
Tensor sin(const Tensor& x);
/// The cosine.
Tensor cos(const Tensor& x);
/// The tangent.
Tensor tan(const Tensor& x);
/// The inverse sine.
Tensor arcsin(const Tensor& x);
/// The inverse cosine.
Tensor arccos(const Tensor& x);
/// The inverse tangent.
Tensor arctan(const Tensor& x);
/// The angle of the point (x, y), in [-pi, pi].
Tensor arctan2(const Operand& y, const Operand& x);
/// The hyperbolic sine.
Tensor sinh(const Tensor& x);
/// The hyperbolic cosine.
Tensor cosh(const Tensor& x);
/// The hyperbolic tangent.
Tensor tanh(const Tensor& x);
/// The inverse hyperbolic sine.
Tensor arcsinh(const Tensor& x);
/// The inverse hyperbolic cosine.
Tensor arccosh(const Tensor& x);
/// The inverse hyperbolic tangent.
Tensor arctanh(const Tensor& x);
/// The error function.
Tensor erf(const Tensor& x);
/// 1 - erf(x), accurate for large x.
Tensor erfc(const Tensor& x);
/// The inverse of `erf`.
Tensor erfinv(const Tensor& x);
/// Rounds down.
Tensor floor(const Tensor& x);
/// Rounds up.
Tensor ceil(const Tensor& x);
/// Rounds toward zero.
Tensor trunc(const Tensor& x);
/// Rounds to the nearest integer, and halves to the even one.
Tensor round(const Tensor& x);

/// a == b, for each element.
Tensor equal(const Operand& a, const Operand& b);
/// a != b, for each element.
Tensor not_equal(const Operand& a, const Operand& b);
/// a < b.
Tensor less(const Operand& a, const Operand& b);
/// a <= b.
Tensor less_equal(const Operand& a, const Operand& b);
/// a > b.
Tensor greater(const Operand& a, const Operand& b);
/// a >= b.
Tensor greater_equal(const Operand& a, const Operand& b);
/// Whether both are nonzero.
Tensor logical_and(const Operand& a, const Operand& b);
/// Whether either is nonzero.
Tensor logical_or(const Operand& a, const Operand& b);
/// Whether exactly one is nonzero.
Tensor logical_xor(const Operand& a, const Operand& b);
/// Whether `x` is zero.
Tensor logical_not(const Tensor& x);
/// Whether `x` is NaN.
Tensor isnan(const Tensor& x);
/// Whether `x` is infinite.
Tensor isinf(const Tensor& x);
/// Whether `x` is neither NaN nor infinite.
Tensor isfinite(const Tensor& x);
/// Whether a equals b, or b is finite and |a - b| <= atol + rtol * |b|.
Tensor isclose(const Operand& a, const Operand& b, double rtol = 1e-5, double atol = 1e-8);
/// `x` with `nan` for each NaN, and the largest finite number of either sign for an infinity.
Tensor nan_to_num(const Tensor& x, double nan = 0);
/// `a` where `condition` holds, and `b` elsewhere.
Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

/// `x`, as a constant to every tape.
Tensor stop_gradient(const Tensor& x);

/// `x` limited to the finite numbers that `dtype` holds, and converted to it.
Tensor saturate_cast(const Tensor& x, DType dtype);

/// The remainder of division toward zero, which has the sign of a.
Tensor fmod(const Operand& a, const Operand& b);
/// The larger of the two; NaN only if both are.
Tensor fmax(const Operand& a, const Operand& b);
/// The smaller of the two; NaN only if both are.
Tensor fmin(const Operand& a, const Operand& b);
/// The greatest common divisor of two integers.
Tensor gcd(const Operand& a, const Operand& b);
/// The least common multiple of two integers.
Tensor lcm(const Operand& a, const Operand& b);

/// |a| with the sign of b.
Tensor copysign(const Operand& a, const Operand& b);
/// 0 where `x` is negative, 1 where it is positive, and `at_zero` between.
Tensor heaviside(const Operand& x, const Operand& at_zero);
/// The cube root.
Tensor cbrt(const Tensor& x);
/// sqrt(a * a + b * b), without overflow.
Tensor hypot(const Operand& a, const Operand& b);
/// `x` times 2 to the power of an integer.
Tensor ldexp(const Tensor& x, const Operand& exponent);
/// log2(exp2(a) + exp2(b)), without overflow.
Tensor logaddexp2(const Operand& a, const Operand& b);
/// Degrees as radians.
Tensor deg2rad(const Tensor& x);
/// Radians as degrees.
Tensor rad2deg(const Tensor& x);
/// Rounds to `decimals` places after the point, or before it if that is negative.
Tensor round(const Tensor& x, int decimals);

/// Whether `x` is infinite and positive.
Tensor isposinf(const Tensor& x);
/// Whether `x` is infinite and negative.
Tensor isneginf(const Tensor& x);
/// The choice for the first of `conditions` that holds, and `otherwise` where none does.
Tensor select(const std::vector<Tensor>& conditions, const std::vector<Operand>& choices,
              const Operand& otherwise = 0);

/// @name Operators for the functions above
/// @{
inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = add(a, b); }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = subtract(a, b); }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = multiply(a, b); }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = divide(a, b); }
/// @}

namespace detail {
// Their names are all that a compiler can say about a deleted function.
struct UseEqualToCompareTensors;
struct UseNotEqualToCompareTensors;
}  // namespace detail

/// Refused: C++ expects one bool of `==`, and tensors compare element by element.
template <typename = detail::UseEqualToCompareTensors>
bool operator==(const Operand&, const Operand&) = delete;  // Write equal(a, b).
/// Refused likewise.
template <typename = detail::UseNotEqualToCompareTensors>
bool operator!=(const Operand&, const Operand&) = delete;  // Write not_equal(a, b).

}  // namespace cornu
