#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of both ops.
struct CumulativeAttrs {
  int axis;
  bool reverse;  ///< Starts at the end of the axis.

  CumulativeAttrs reversed() const { return {axis, !reverse}; }
  bool operator==(const CumulativeAttrs&) const = default;
};

/// The running sum of its input.
extern const Op kCumsum;

/// The linear recurrence y[i] = factors[i] * y[i - 1] + terms[i]. Inputs: `factors` and `terms`.
/// `cumprod` and its derivatives are this.
extern const Op kLinearScan;

}  // namespace cornu::detail
