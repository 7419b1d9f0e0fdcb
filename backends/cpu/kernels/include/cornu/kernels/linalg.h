#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"

// Dense factorizations, on Eigen. They take float32 or float64 and compute in float64. Unlike other
// kernels they allocate, since Eigen cannot be given a workspace.

namespace cornu::kernels {

/// A batch of row-major matrices.
struct MatrixBatch {
  Type type;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns;
};

/// Which elements of a matrix a solver reads. The others count as zero.
enum class MatrixPart : std::uint8_t { whole, lower, upper };

/// Solves a x = b, where b has `columns` columns. A singular matrix gives infinities or NaN.
void solve(const MatrixBatch& batch, MatrixPart part, std::int64_t columns, const void* a,
           const void* b, void* x);

/// LU with partial pivoting, as LAPACK's getrf but with pivots from 0. Row i of L U is row
/// `permutation[i]` of x.
void lu(const MatrixBatch& batch, const void* x, void* factors, std::int32_t* pivots,
        std::int32_t* permutation);

/// The lower Cholesky factor of the symmetric part of x. Returns whether all were positive
/// definite. NaN propagates, and is no failure.
bool cholesky(const MatrixBatch& batch, const void* x, void* lower);

/// Householder QR, with LAPACK's signs. q is square if `complete`.
void qr(const MatrixBatch& batch, bool complete, const void* x, void* q, void* r);

// The iterative methods give NaN where the input is not finite or they do not converge. The largest
// element of each eigenvector is real and positive.

/// The ascending eigenvalues of the symmetric part of x, and its eigenvectors as columns.
void eigh(const MatrixBatch& batch, const void* x, void* values, void* vectors);

/// Writes the real and imaginary parts of the eigenvalues, then those of the unit eigenvectors.
void eig(const MatrixBatch& batch, const void* x, void* const* results);

/// The singular values, descending.
void singular_values(const MatrixBatch& batch, const void* x, void* s);

/// The same with the singular vectors. `u` and `vh` are square if `complete`.
void svd(const MatrixBatch& batch, bool complete, const void* x, void* s, void* u, void* vh);

}  // namespace cornu::kernels
