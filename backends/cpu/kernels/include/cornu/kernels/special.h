#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"

// Special functions, on Eigen. They take `count` elements of float32 or float64, and compute in
// float64.

namespace cornu::kernels {

/// Derivative `order` of log |gamma(x)|. From the second on, x must not be negative.
void lgamma_derivative(Type type, std::int64_t count, int order, const void* x, void* result);

/// The modified Bessel function of the first kind, of `order` 0 or 1.
void bessel_i(Type type, std::int64_t count, int order, const void* x, void* result);

/// The regularized lower incomplete gamma function or, for `order` 1, its derivative by a.
void gammainc(Type type, std::int64_t count, int order, const void* a, const void* x, void* result);

}  // namespace cornu::kernels
