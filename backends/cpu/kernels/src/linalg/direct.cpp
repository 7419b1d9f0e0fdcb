// The factorizations that take a fixed number of steps, and the solvers on them.

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/matrices.h"

namespace cornu::kernels {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

/// Applies the factored columns [first, middle) to the columns [middle, last).
void eliminate(MatrixXd& a, Index first, Index middle, Index last) {
  const Index done = middle - first;
  const Index below = a.rows() - middle;
  auto top = a.block(first, middle, done, last - middle);
  a.block(first, first, done, done).triangularView<Eigen::UnitLower>().solveInPlace(top);
  a.block(middle, middle, below, last - middle).noalias() -=
      a.block(middle, first, below, done) * top;
}

/// Recursive LU of the columns [first, last). Eigen's own takes only square matrices.
void factor_columns(MatrixXd& a, Index first, Index last, std::int32_t* pivots) {
  if (last - first > 1) {
    const Index middle = std::midpoint(first, last);
    factor_columns(a, first, middle, pivots);
    eliminate(a, first, middle, last);
    return factor_columns(a, middle, last, pivots);
  }
  Index offset = 0;
  a.col(first).tail(a.rows() - first).cwiseAbs().maxCoeff(&offset);
  pivots[first] = static_cast<std::int32_t>(first + offset);
  if (offset != 0) a.row(first).swap(a.row(first + offset));
  if (const double pivot = a(first, first); pivot != 0) a.col(first).tail(a.rows() - last) /= pivot;
}

void factor_lu(MatrixXd& a, std::int32_t* pivots) {
  const Index steps = std::min(a.rows(), a.cols());
  if (steps == 0) return;
  factor_columns(a, 0, steps, pivots);
  if (steps < a.cols()) eliminate(a, 0, steps, a.cols());
}

}  // namespace

void solve(const MatrixBatch& batch, MatrixPart part, std::int64_t columns, const void* a,
           const void* b, void* x) {
  for_each_matrix(batch, a, [&](std::int64_t index, MatrixXd matrix) {
    MatrixXd result = load({batch.type, batch.count, batch.rows, columns}, b, index);
    if (part == MatrixPart::whole) {
      std::vector<std::int32_t> pivots(batch.rows);
      factor_lu(matrix, pivots.data());
      for (Index i = 0; i < batch.rows; ++i) result.row(i).swap(result.row(pivots[i]));
      matrix.triangularView<Eigen::UnitLower>().solveInPlace(result);
    }
    if (part == MatrixPart::lower) {
      matrix.triangularView<Eigen::Lower>().solveInPlace(result);
    } else {
      matrix.triangularView<Eigen::Upper>().solveInPlace(result);
    }
    store(result, batch.type, x, index);
  });
}

void lu(const MatrixBatch& batch, const void* x, void* factors, std::int32_t* pivots,
        std::int32_t* permutation) {
  const std::int64_t steps = std::min(batch.rows, batch.columns);
  for_each_matrix(batch, x, [&](std::int64_t index, MatrixXd matrix) {
    std::int32_t* const swaps = pivots + index * steps;
    factor_lu(matrix, swaps);
    store(matrix, batch.type, factors, index);
    std::int32_t* const order = permutation + index * batch.rows;
    std::iota(order, order + batch.rows, 0);
    for (Index i = 0; i < steps; ++i) std::swap(order[i], order[swaps[i]]);
  });
}

bool cholesky(const MatrixBatch& batch, const void* x, void* lower) {
  std::atomic<bool> all_definite = true;
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    const Eigen::LLT<MatrixXd> factor(symmetric_part(matrix));
    if (factor.info() != Eigen::Success) all_definite = false;
    store(factor.matrixL(), batch.type, lower, index);
  });
  return all_definite;
}

void qr(const MatrixBatch& batch, bool complete, const void* x, void* q, void* r) {
  const Index inner = complete ? batch.rows : std::min(batch.rows, batch.columns);
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    MatrixXd basis = MatrixXd::Identity(batch.rows, inner);
    if (matrix.size() > 0) {
      const Eigen::HouseholderQR<MatrixXd> factors(matrix);
      factors.householderQ().applyThisOnTheLeft(basis);
      store(factors.matrixQR().topRows(inner).triangularView<Eigen::Upper>(), batch.type, r, index);
    }
    store(basis, batch.type, q, index);
  });
}

}  // namespace cornu::kernels
