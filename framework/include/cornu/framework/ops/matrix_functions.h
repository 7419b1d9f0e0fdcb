#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/tensor.h"

// Solvers, inverses, determinants and norms of the real matrices in the last two axes. Integers
// give float32. Solving with a singular matrix gives infinities or NaN.

namespace cornu {

/// The x with a x = b. The batch axes broadcast. `b` holds vectors if it has one axis, or one fewer
/// than `a`.
Tensor solve(const Tensor& a, const Tensor& b);
/// The same, reading only the upper triangle of `a`, or the `lower` one.
Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower = false);
/// The shortest x that minimizes the length of a x - b. Singular values of `a` up to `rcond` times
/// the largest count as zero; by default up to epsilon times the longer side.
Tensor lstsq(const Tensor& a, const Tensor& b, std::optional<double> rcond = {});

/// The inverse.
Tensor inv(const Tensor& x);
/// The pseudo-inverse. `rcond` is as for `lstsq`, but its default is ten times as large.
Tensor pinv(const Tensor& x, std::optional<double> rcond = {});
/// The inverse of a matrix, given the `factor` that `cholesky` returned for it.
Tensor cholesky_inverse(const Tensor& factor, bool upper = false);
/// The product of `n` copies of `x`, or of its inverse if `n` is negative. Other powers of integers
/// are integers.
Tensor matrix_power(const Tensor& x, std::int64_t n);

/// The determinant.
Tensor det(const Tensor& x);

/// The result of `slogdet`.
struct SignedLog {
  Tensor sign;       ///< -1, 0 or 1.
  Tensor logabsdet;  ///< The logarithm of the magnitude.
};

/// The determinant, in a form that does not overflow.
SignedLog slogdet(const Tensor& x);
/// The logarithm of the determinant's magnitude.
Tensor logdet(const Tensor& x);

/// How many singular values exceed `tol`, as int32. Its default is `lstsq`'s cutoff.
Tensor matrix_rank(const Tensor& x, std::optional<double> tol = {});

/// The norm of the matrices in two axes. An `ord` of 1 gives the largest sum of magnitudes in a
/// column, infinity that in a row, and 2 the largest singular value. Their negatives give the
/// smallest.
Tensor matrix_norm(const Tensor& x, double ord, int row_axis = -2, int column_axis = -1,
                   bool keepdims = false);
/// The sum of the singular values of the matrices in two axes.
Tensor nuclear_norm(const Tensor& x, int row_axis = -2, int column_axis = -1,
                    bool keepdims = false);

}  // namespace cornu
