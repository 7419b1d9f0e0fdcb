#pragma once

#include <string>

#include "cornu/framework/tensor.h"

/// Keras's regularizers. Each converts to a `Regularizer`, as does its name in snake case.
namespace cornu::regularizers {

/// `l1` * sum(|x|).
struct L1 {
  double l1 = 0.01;  ///< The factor.

  /// The penalty.
  Tensor operator()(const Tensor& x) const;
};

/// `l2` * sum(x^2).
struct L2 {
  double l2 = 0.01;  ///< The factor.

  /// The penalty.
  Tensor operator()(const Tensor& x) const;
};

/// The sum of `L1` and `L2`.
struct L1L2 {
  double l1 = 0.0;  ///< The factor of the absolute values.
  double l2 = 0.0;  ///< The factor of the squares.

  /// The penalty.
  Tensor operator()(const Tensor& x) const;
};

/// The mean absolute cosine between two different rows, or columns, of a matrix.
struct OrthogonalRegularizer {
  double factor = 0.01;       ///< Multiplies it.
  std::string mode = "rows";  ///< Or "columns".

  /// The penalty.
  Tensor operator()(const Tensor& x) const;
};

}  // namespace cornu::regularizers
