#include <Eigen/Eigenvalues>
#include <cfloat>
#include <cmath>
#include <complex>

#include "linalg/matrices.h"

namespace cornu::kernels {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

/// Whether x v = v diag(w), to within the square root of the precision.
bool are_eigenpairs(const MatrixXd& x, const Eigen::VectorXcd& w, const Eigen::MatrixXcd& v) {
  const Eigen::MatrixXcd scaled = v * w.asDiagonal();
  const double tolerance = 1e-8 * x.cwiseAbs().maxCoeff() * static_cast<double>(x.rows());
  const auto holds = [&](const MatrixXd& vectors, const MatrixXd& expected) {
    return ((x * vectors - expected).array().abs() <= tolerance).all();
  };
  return holds(v.real(), scaled.real()) && holds(v.imag(), scaled.imag());
}

/// Eigen 3.4.0 gives wrong vectors if a 2 by 2 block of the Schur form has a double eigenvalue.
/// Noise at the level of rounding splits that.
bool find_eigenpairs(MatrixXd x, Eigen::VectorXcd& w, Eigen::MatrixXcd& v) {
  constexpr int kAttempts = 8;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Eigen::EigenSolver<MatrixXd> solver(x);
    if (solver.info() == Eigen::Success) {
      w = solver.eigenvalues();
      v = solver.eigenvectors();
      if (are_eigenpairs(x, w, v)) return true;
    }
    const double noise = 4 * DBL_EPSILON * x.cwiseAbs().maxCoeff();
    for (Index i = 0; i < x.size(); ++i) x(i) += noise * std::sin(static_cast<double>(i * i + 1));
  }
  return false;
}

}  // namespace

void eigh(const MatrixBatch& batch, const void* x, void* values, void* vectors) {
  const Index size = batch.rows;
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    MatrixXd w = MatrixXd::Constant(size, 1, NAN);
    MatrixXd v = MatrixXd::Constant(size, size, NAN);
    Eigen::SelfAdjointEigenSolver<MatrixXd> solver;
    if (matrix.allFinite() && solver.compute(symmetric_part(matrix)).info() == Eigen::Success) {
      w = solver.eigenvalues();
      v = solver.eigenvectors();
      for (Index j = 0; j < size; ++j) v.col(j) *= std::copysign(1.0, v(largest_row(v, j), j));
    }
    store(w, batch.type, values, index);
    store(v, batch.type, vectors, index);
  });
}

void eig(const MatrixBatch& batch, const void* x, void* const* results) {
  const Index size = batch.rows;
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    Eigen::VectorXcd w(size);
    Eigen::MatrixXcd v(size, size);
    if (matrix.allFinite() && find_eigenpairs(matrix, w, v)) {
      const MatrixXd magnitudes = v.cwiseAbs2();
      for (Index j = 0; j < size; ++j) {
        const std::complex<double> largest = v(largest_row(magnitudes, j), j);
        v.col(j) *= std::conj(largest) / std::abs(largest);
      }
    } else {
      w.setConstant({NAN, NAN});
      v.setConstant({NAN, NAN});
    }
    store(w.real(), batch.type, results[0], index);
    store(w.imag(), batch.type, results[1], index);
    store(v.real(), batch.type, results[2], index);
    store(v.imag(), batch.type, results[3], index);
  });
}

}  // namespace cornu::kernels
