#pragma once

#include <cstdint>

#include "cornu/framework/internal/op.h"

// Solvers and factorizations. Each takes floating-point matrices in the last two axes.

namespace cornu::detail {

/// Which part of a matrix `kSolve` reads.
enum class Structure : std::uint8_t { general, lower, upper };

/// How many orthonormal vectors `kQr` and `kSvd` give.
enum class Basis : std::uint8_t { none, reduced, complete };

/// The x with a x = b. Inputs: a and b, with the same batch axes. Attribute: a `Structure`.
extern const Op kSolve;

/// The pseudo-inverse. Attribute: a double, the relative cutoff for singular values. It has rules
/// of its own, since those of the SVD fail where singular values repeat.
extern const Op kPinv;

/// LU with partial pivoting. Outputs: both factors in one matrix, the row swaps, and the order of
/// rows that they result in.
extern const Op kLu;

/// The lower Cholesky factor of the input's symmetric part.
extern const Op kCholesky;

/// Outputs: q and r. Attribute: a `Basis`.
extern const Op kQr;

/// The eigenvalues and eigenvectors of the input's symmetric part.
extern const Op kEigh;

/// Outputs: the real and imaginary parts of the eigenvalues, then those of the eigenvectors.
extern const Op kEig;

/// Outputs: s, and then u and vh unless the attribute is `Basis::none`.
extern const Op kSvd;

/// Throws unless `x` has at least two axes.
void require_matrices(const Tensor& x);

/// Throws unless `x` has square matrices in its last two axes.
void require_square(const Tensor& x);

}  // namespace cornu::detail
