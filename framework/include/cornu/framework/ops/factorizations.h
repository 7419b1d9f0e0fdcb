#pragma once

#include <string_view>

#include "cornu/framework/tensor.h"

// Factorizations of the real matrices in the last two axes. They compute in float64, on the CPU.
// Integers give float32.

namespace cornu {

/// The lower triangular L with L L' = x or, if `upper`, its transpose. Takes the symmetric part of
/// `x`, and throws `ValueError` unless that is positive definite.
Tensor cholesky(const Tensor& x, bool upper = false);

/// The result of `lu_factor`.
struct Lu {
  Tensor lu;      ///< U, and below the diagonal L, whose own diagonal is 1.
  Tensor pivots;  ///< Step i swapped row i with row `pivots[i]`. int32.
};

/// The LU factorization with partial pivoting.
Lu lu_factor(const Tensor& x);

/// The result of `qr`.
struct Qr {
  Tensor q;  ///< Has orthonormal columns.
  Tensor r;  ///< Upper triangular.
};

/// The factors of x = q r, with NumPy's signs. The `mode` "complete" makes q square, and "reduced"
/// gives it no more columns than `x` has. A tall matrix has derivatives only with the latter.
Qr qr(const Tensor& x, std::string_view mode = "reduced");

/// The result of `eigh` and `eig`.
struct Eigenpairs {
  Tensor values;   ///< The eigenvalues.
  Tensor vectors;  ///< A column of length 1 for each, whose largest element is positive.
};

/// The ascending eigenvalues of the symmetric part of `x`, and their vectors.
Eigenpairs eigh(const Tensor& x);
/// The eigenvalues of any square matrix, in no order, and their vectors. Both are complex64.
Eigenpairs eig(const Tensor& x);

/// The result of `svd`.
struct Svd {
  Tensor u;   ///< The left singular vectors, as columns.
  Tensor s;   ///< The singular values, descending.
  Tensor vh;  ///< The right singular vectors, as rows.
};

/// The factors of x = u diag(s) vh. With `full_matrices`, u and vh are square, and have derivatives
/// only if `x` is too.
Svd svd(const Tensor& x, bool full_matrices = true);
/// The singular values alone, descending.
Tensor svdvals(const Tensor& x);

}  // namespace cornu
