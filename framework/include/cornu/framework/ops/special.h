#pragma once

#include "cornu/framework/operand.h"

// Special functions of each element. Integers give float32.

namespace cornu {

/// The logarithm of the gamma function's magnitude.
Tensor lgamma(const Tensor& x);
/// The regularized lower incomplete gamma function P(a, x). It has no second derivative by `a`.
Tensor gammainc(const Operand& a, const Operand& x);
/// The modified Bessel function of the first kind, of order 0.
Tensor i0(const Tensor& x);
/// sin(pi x) / (pi x), and 1 at 0.
Tensor sinc(const Tensor& x);

}  // namespace cornu
