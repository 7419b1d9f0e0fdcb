#pragma once

#include "cornu/framework/tensor.h"

/// Keras's constraints. Each converts to a `Constraint`, as does its name in snake case.
namespace cornu::constraints {

/// Replaces negative weights by zero.
struct NonNeg {
  /// The constrained weight.
  Tensor operator()(const Tensor& weight) const;
};

/// Scales down the vectors whose norm exceeds a limit.
struct MaxNorm {
  double max_value = 2;  ///< The limit.
  Ints axis = 0;         ///< The axes that one vector spans.

  /// The constrained weight.
  Tensor operator()(const Tensor& weight) const;
};

/// Scales each vector to the norm 1.
struct UnitNorm {
  Ints axis = 0;  ///< The axes that one vector spans.

  /// The constrained weight.
  Tensor operator()(const Tensor& weight) const;
};

/// Moves the norm of each vector into an interval.
struct MinMaxNorm {
  double min_value = 0.0;  ///< The lower end.
  double max_value = 1.0;  ///< The upper end.
  double rate = 1.0;       ///< 1 enforces the interval; less moves only that share of the way.
  Ints axis = 0;           ///< The axes that one vector spans.

  /// The constrained weight.
  Tensor operator()(const Tensor& weight) const;
};

}  // namespace cornu::constraints
