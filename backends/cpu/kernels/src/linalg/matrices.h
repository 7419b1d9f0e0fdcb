#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstdint>
#include <new>

#include "cornu/kernels/linalg.h"
#include "grain.h"

// Moves the matrices of a batch to and from Eigen, which is instantiated for `MatrixXd` alone.

namespace cornu::kernels {

template <typename T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Matrix `index` of `data`.
inline Eigen::MatrixXd load(const MatrixBatch& batch, const void* data, std::int64_t index) {
  const auto from = [&]<typename T>(const T* first) -> Eigen::MatrixXd {
    const T* matrix = first + index * batch.rows * batch.columns;
    return Eigen::Map<const RowMajor<T>>(matrix, batch.rows, batch.columns).template cast<double>();
  };
  return batch.type == Type::float32 ? from(static_cast<const float*>(data))
                                     : from(static_cast<const double*>(data));
}

/// Writes matrix `index` of `data`.
inline void store(const Eigen::MatrixXd& matrix, Type type, void* data, std::int64_t index) {
  const auto to = [&]<typename T>(T* first) {
    Eigen::Map<RowMajor<T>>(first + index * matrix.size(), matrix.rows(), matrix.cols()) =
        matrix.cast<T>();
  };
  type == Type::float32 ? to(static_cast<float*>(data)) : to(static_cast<double*>(data));
}

/// (x + x') / 2.
inline Eigen::MatrixXd symmetric_part(const Eigen::MatrixXd& x) {
  return 0.5 * x + 0.5 * x.transpose();
}

/// The row of the largest magnitude in a column.
inline Eigen::Index largest_row(const Eigen::MatrixXd& magnitudes, Eigen::Index column) {
  Eigen::Index row = 0;
  magnitudes.col(column).cwiseAbs().maxCoeff(&row);
  return row;
}

/// Turns off the flushing of denormals while it lives. On a matrix of low rank the remainders
/// shrink until their squares are denormal, and a reflection that lacks those is not orthogonal.
class GradualUnderflow {
 public:
  GradualUnderflow() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~GradualUnderflow() { std::fesetenv(&saved_); }
  GradualUnderflow(const GradualUnderflow&) = delete;
  GradualUnderflow& operator=(const GradualUnderflow&) = delete;

 private:
  std::fenv_t saved_{};
};

/// Calls `body(index, matrix)` for each matrix of `data`, in parallel.
template <typename Body>
void for_each_matrix(const MatrixBatch& batch, const void* data, const Body& body) {
  const std::int64_t steps = batch.rows * batch.columns * std::min(batch.rows, batch.columns);
  std::atomic<bool> out_of_memory = false;
  parallel_for(batch.count, kScalarStepsPerPart / (steps + 64),
               [&](std::int64_t begin, std::int64_t end) {
                 const GradualUnderflow underflow;
                 try {
                   for (std::int64_t i = begin; i < end; ++i) body(i, load(batch, data, i));
                 } catch (const std::bad_alloc&) {
                   out_of_memory = true;  // The pool's threads must not throw.
                 }
               });
  if (out_of_memory) throw std::bad_alloc();
}

}  // namespace cornu::kernels
