#pragma once

#include <functional>

#include "control/lists.h"

namespace cornu::detail {

/// What a stated gradient is computed from.
struct GradientOperands {
  Inputs cotangents;  ///< One for each output, none undefined.
  Inputs outputs;
  Inputs sources;
  Inputs residuals;
};

/// Gives a cotangent for each source; undefined for zero.
using GradientRule = std::function<List(const GradientOperands&)>;

/// `values` with new identities, whose gradients go to `sources` by `rule` and nowhere else. In a
/// trace, `rule` may use no traced tensor but its operands.
List with_custom_vjp(Inputs values, Inputs sources, Inputs residuals, GradientRule rule);

}  // namespace cornu::detail
