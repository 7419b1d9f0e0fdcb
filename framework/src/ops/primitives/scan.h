#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of both ops.
struct CumulativeAttrs {
  int axis;
  bool backwards;

  CumulativeAttrs reversed() const { return {axis, !backwards}; }
  bool operator==(const CumulativeAttrs&) const = default;
};

/// The running sum of its input.
extern const Op kCumsum;

/// y[i] = factors[i] * y[i - 1] + terms[i], of the inputs `factors` and `terms`.
extern const Op kLinearScan;

}  // namespace cornu::detail
