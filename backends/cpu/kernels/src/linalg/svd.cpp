#include <Eigen/SVD>
#include <cmath>

#include "linalg/matrices.h"

namespace cornu::kernels {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

struct Factors {
  MatrixXd values;
  MatrixXd left;
  MatrixXd right;
};

/// The SVD with so many left and right vectors: none, as many as values, or all.
Factors decompose(const MatrixXd& x, Index lefts, Index rights) {
  const Index count = std::min(x.rows(), x.cols());
  Factors result{MatrixXd(count, 1), MatrixXd::Identity(x.rows(), lefts),
                 MatrixXd::Identity(x.cols(), rights)};
  if (count == 0) return result;
  const unsigned wanted = lefts == 0        ? 0
                          : lefts == rights ? Eigen::ComputeThinU | Eigen::ComputeThinV
                                            : Eigen::ComputeFullU | Eigen::ComputeFullV;
  Eigen::BDCSVD<MatrixXd> solver;
  if (!x.allFinite() || solver.compute(x, wanted).info() != Eigen::Success) {
    for (MatrixXd* part : {&result.values, &result.left, &result.right}) part->setConstant(NAN);
    return result;
  }
  result.values = solver.singularValues();
  if (lefts > 0) result = {result.values, solver.matrixU(), solver.matrixV()};
  return result;
}

}  // namespace

void singular_values(const MatrixBatch& batch, const void* x, void* s) {
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    store(decompose(matrix, 0, 0).values, batch.type, s, index);
  });
}

void svd(const MatrixBatch& batch, bool complete, const void* x, void* s, void* u, void* vh) {
  const Index count = std::min(batch.rows, batch.columns);
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    auto [values, left, right] =
        decompose(matrix, complete ? batch.rows : count, complete ? batch.columns : count);
    for (Index j = 0; j < count; ++j) {
      const double sign = std::copysign(1.0, left(largest_row(left, j), j));
      left.col(j) *= sign;
      right.col(j) *= sign;
    }
    store(values, batch.type, s, index);
    store(left, batch.type, u, index);
    store(right.transpose(), batch.type, vh, index);
  });
}

}  // namespace cornu::kernels
