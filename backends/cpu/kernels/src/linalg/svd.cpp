// The Golub-Kahan SVD, on Eigen's reflections and rotations. Eigen 3.4.0's BDCSVD gives wrong
// factors for many matrices with repeated singular values, and its JacobiSVD is slow on large ones.

#include <Eigen/Householder>
#include <Eigen/Jacobi>
#include <Eigen/SVD>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/matrices.h"

namespace cornu::kernels {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The rotation that turns (a, b) into (length, 0).
struct Givens {
  Givens(double a, double b)
      : length(std::hypot(a, b)),
        c(length == 0 ? 1 : a / length),
        s(length == 0 ? 0 : b / length) {}

  void rotate_columns(MatrixXd& x, Index i, Index j) const {
    if (x.size() > 0) x.applyOnTheRight(i, j, Eigen::JacobiRotation<double>(c, -s));
  }

  double length;
  double c;
  double s;
};

/// The product left B right', where B has `d` on its diagonal and `e` above that. Without vectors,
/// `left` and `right` are empty.
struct Bidiagonal {
  /// Makes B diagonal. Returns whether that converged.
  bool diagonalize() {
    const double negligible = DBL_EPSILON * (d.cwiseAbs().maxCoeff() + e.cwiseAbs().maxCoeff());
    Index sweeps_left = 30 * d.size();  // Two or three for each value are usual.
    for (Index last = d.size() - 1; last > 0;) {
      Index first = last;
      while (first > 0 && std::abs(e[first - 1]) > negligible) --first;
      Index zero = first;
      while (zero < last && std::abs(d[zero]) > negligible) ++zero;
      if (first == last) {
        --last;
      } else if (zero < last) {
        clear_row(zero, last);
      } else if (sweeps_left-- > 0) {
        sweep(first, last);
      } else {
        return false;
      }
    }
    return true;
  }

  /// Splits B at a row whose diagonal element is zero.
  void clear_row(Index row, Index last) {
    d[row] = 0;
    double bulge = std::exchange(e[row], 0);
    for (Index i = row + 1; i <= last; ++i) {
      const Givens turn(d[i], bulge);
      turn.rotate_columns(left, i, row);
      d[i] = turn.length;
      bulge = -turn.s * e[i];
      e[i] *= turn.c;
    }
  }

  /// One implicit QR step on B'B, with Wilkinson's shift.
  void sweep(Index first, Index last) {
    const double above = last - 1 > first ? e[last - 2] : 0;
    const double corner = d[last] * d[last] + e[last - 1] * e[last - 1];
    const double coupling = d[last - 1] * e[last - 1];
    const double gap = (d[last - 1] * d[last - 1] + above * above - corner) / 2;
    const double shift =
        corner - coupling * coupling / (gap + std::copysign(std::hypot(gap, coupling), gap));
    double kept = d[first] * d[first] - shift;
    double bulge = d[first] * e[first];
    for (Index k = first; k < last; ++k) {
      const Givens across(kept, bulge);
      across.rotate_columns(right, k, k + 1);
      if (k > first) e[k - 1] = across.length;
      const double beside = across.c * e[k] - across.s * d[k];
      const double next = across.c * d[k + 1];

      const Givens down(across.c * d[k] + across.s * e[k], across.s * d[k + 1]);
      down.rotate_columns(left, k, k + 1);
      d[k] = down.length;
      d[k + 1] = down.c * next - down.s * beside;
      kept = down.c * beside + down.s * next;
      bulge = down.s * e[k + 1];
      e[k + 1] *= down.c;
    }
    e[last - 1] = kept;
  }

  VectorXd d;
  VectorXd e;  ///< As long as `d`; its last element is zero.
  MatrixXd left;
  MatrixXd right;
};

/// The reflection that leaves only the first of a vector's elements, as `first`.
struct Reflection {
  explicit Reflection(const VectorXd& x) : essential(x.size() - 1) {
    x.makeHouseholder(essential, tau, first);
  }

  /// Reflects the last rows of `x`, from the column `begin` on.
  void reflect_rows(MatrixXd& x, Index begin, VectorXd& workspace) const {
    x.bottomRightCorner(essential.size() + 1, x.cols() - begin)
        .applyHouseholderOnTheLeft(essential, tau, workspace.data());
  }

  VectorXd essential;
  double tau = 0;
  double first = 0;
};

struct Factors {
  MatrixXd values;
  MatrixXd left;
  MatrixXd right;
};

/// The SVD of a matrix that is not wide, with `lefts` left vectors: 0, or at least one for each
/// value.
Factors decompose_tall(MatrixXd a, Index lefts) {
  const Index count = a.cols();
  const Index vectors = lefts == 0 ? 0 : count;
  Factors result{MatrixXd(count, 1), MatrixXd::Identity(a.rows(), lefts),
                 MatrixXd(vectors, vectors)};
  if (count == 0) return result;
  const auto failure = [&] {
    for (MatrixXd* part : {&result.values, &result.left, &result.right}) part->setConstant(NAN);
    return result;
  };
  if (!a.allFinite()) return failure();
  const double scale = std::max(a.cwiseAbs().maxCoeff(), DBL_MIN);  // Keeps squares in range.
  a /= scale;

  Bidiagonal core{VectorXd(count), VectorXd::Zero(count), MatrixXd::Identity(vectors, vectors),
                  MatrixXd::Identity(vectors, vectors)};
  std::vector<Reflection> of_rows;
  std::vector<Reflection> of_columns;
  VectorXd workspace(a.rows());
  for (Index k = 0; k < count; ++k) {
    core.d[k] = of_rows.emplace_back(a.col(k).tail(a.rows() - k)).first;
    if (k + 1 == count) break;
    of_rows.back().reflect_rows(a, k + 1, workspace);
    const Reflection& across = of_columns.emplace_back(a.row(k).tail(count - k - 1).transpose());
    core.e[k] = across.first;
    a.bottomRightCorner(a.rows() - k - 1, count - k - 1)
        .applyHouseholderOnTheRight(across.essential, across.tau, workspace.data());
  }
  if (!core.diagonalize()) return failure();

  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return -std::abs(core.d[i]); });
  for (Index j = 0; j < count; ++j) result.values(j, 0) = std::abs(core.d[order[j]]) * scale;
  if (vectors == 0) return result;
  for (Index j = 0; j < count; ++j) {
    result.left.col(j).head(count) = core.left.col(order[j]);
    result.right.col(j) = core.right.col(order[j]) * std::copysign(1.0, core.d[order[j]]);
  }
  for (Index k = count; k-- > 0;) {
    of_rows[k].reflect_rows(result.left, 0, workspace);
    if (k + 1 < count) of_columns[k].reflect_rows(result.right, 0, workspace);
  }
  return result;
}

/// The SVD with so many vectors on the longer side.
Factors decompose(const MatrixXd& x, Index vectors) {
  // TensorFlow's method for few columns, so that the vectors have the signs that a model knows.
  constexpr Index kFewColumns = 16;
  if (x.size() > 0 && x.cols() < kFewColumns && x.allFinite()) {
    if (vectors == 0) return {Eigen::JacobiSVD<MatrixXd>(x).singularValues(), {}, {}};
    const bool is_thin = vectors == std::min(x.rows(), x.cols());
    const Eigen::JacobiSVD<MatrixXd> jacobi(x, is_thin ? Eigen::ComputeThinU | Eigen::ComputeThinV
                                                       : Eigen::ComputeFullU | Eigen::ComputeFullV);
    return {jacobi.singularValues(), jacobi.matrixU(), jacobi.matrixV()};
  }
  if (x.rows() >= x.cols()) return decompose_tall(x, vectors);
  Factors result = decompose_tall(x.transpose(), vectors);
  result.left.swap(result.right);
  return result;
}

}  // namespace

void singular_values(const MatrixBatch& batch, const void* x, void* s) {
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    store(decompose(matrix, 0).values, batch.type, s, index);
  });
}

void svd(const MatrixBatch& batch, bool complete, const void* x, void* s, void* u, void* vh) {
  const Index count = std::min(batch.rows, batch.columns);
  const Index vectors = complete ? std::max(batch.rows, batch.columns) : count;
  for_each_matrix(batch, x, [&](std::int64_t index, const MatrixXd& matrix) {
    const auto [values, left, right] = decompose(matrix, vectors);
    store(values, batch.type, s, index);
    store(left, batch.type, u, index);
    store(right.transpose(), batch.type, vh, index);
  });
}

}  // namespace cornu::kernels
