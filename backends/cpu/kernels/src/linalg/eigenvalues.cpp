#include <Eigen/Eigenvalues>
#include <cmath>
#include <complex>

#include "linalg/matrices.h"

namespace cornu::kernels {

using Eigen::Index;
using Eigen::MatrixXd;

void eigh(const MatrixBatch& batch, const void* x, void* values, void* vectors) {
  const Index size = batch.rows;
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    MatrixXd w = MatrixXd::Constant(size, 1, NAN);
    MatrixXd v = MatrixXd::Constant(size, size, NAN);
    Eigen::SelfAdjointEigenSolver<MatrixXd> solver;
    if (matrix.allFinite() && solver.compute(symmetric_part(matrix)).info() == Eigen::Success) {
      w = solver.eigenvalues();
      v = solver.eigenvectors();
    }
    store(w, batch.type, values, index);
    store(v, batch.type, vectors, index);
  });
}

void eig(const MatrixBatch& batch, const void* x, void* const* results) {
  const Index size = batch.rows;
  const std::complex<double> nan(NAN, NAN);
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    Eigen::VectorXcd w = Eigen::VectorXcd::Constant(size, nan);
    Eigen::MatrixXcd v = Eigen::MatrixXcd::Constant(size, size, nan);
    Eigen::EigenSolver<MatrixXd> solver;
    if (matrix.allFinite() && solver.compute(matrix).info() == Eigen::Success) {
      w = solver.eigenvalues();
      v = solver.eigenvectors();
      const MatrixXd magnitudes = v.cwiseAbs2();
      for (Index j = 0; j < size; ++j) {
        const std::complex<double> largest = v(largest_row(magnitudes, j), j);
        if (largest.imag() != 0) v.col(j) *= std::conj(largest) / std::abs(largest);
      }
    }
    store(w.real(), batch.type, results[0], index);
    store(w.imag(), batch.type, results[1], index);
    store(v.real(), batch.type, results[2], index);
    store(v.imag(), batch.type, results[3], index);
  });
}

}  // namespace cornu::kernels
