#pragma once

#include <vector>

#include "cornu/framework/operand.h"

namespace cornu {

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

}  // namespace cornu
