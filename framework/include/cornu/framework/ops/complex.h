#pragma once

#include "cornu/framework/operand.h"

// Complex numbers. They also work in the ops that move elements, in arithmetic, `exp`, `log`,
// `sqrt`, the trigonometric and hyperbolic functions, `abs`, `equal`, sums, means and `matmul`.
// Other ops throw `TypeError`, as does a `cast` that would drop the imaginary part.
//
// Gradients flow through complex values, from a real result to real sources.

namespace cornu {

/// The complex64 numbers `real + imag * i`. The two broadcast.
Tensor complex(const Operand& real, const Operand& imag);
/// The complex64 numbers of the given magnitude and angle, in radians.
Tensor polar(const Operand& magnitude, const Operand& angle);

/// The real part; `x` itself if it is not complex.
Tensor real(const Tensor& x);
/// The imaginary part; zeros if `x` is not complex.
Tensor imag(const Tensor& x);
/// `x` with its imaginary part negated.
Tensor conjugate(const Tensor& x);
/// The angle from the positive real axis, from -pi to pi.
Tensor angle(const Tensor& x);
/// Whether the imaginary part is 0.
Tensor isreal(const Tensor& x);

/// Pairs of a real and an imaginary part, of shape (..., 2), as complex64 of shape (...).
Tensor view_as_complex(const Tensor& pairs);
/// The reverse. Use it to read complex values: `view_as_real(z).to_vector<float>()`.
Tensor view_as_real(const Tensor& x);

/// As `cast`, but a complex number becomes a real one by losing its imaginary part, as in NumPy.
Tensor astype(const Tensor& x, DType dtype);

}  // namespace cornu
