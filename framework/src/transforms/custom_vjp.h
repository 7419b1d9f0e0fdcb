#pragma once

#include <functional>

#include "control/lists.h"

namespace cornu::detail {

/// The arguments of a custom VJP.
struct VjpOperands {
  Inputs cotangents;  ///< One for each output, none undefined.
  Inputs outputs;     ///< The results of `with_custom_vjp`.
  Inputs sources;     ///< The tensors that get gradients.
  Inputs residuals;   ///< Other tensors that the forward pass saved.
};

/// A custom VJP. It gives a cotangent for each source; undefined for zero.
using VjpRule = std::function<List(const VjpOperands&)>;

/// Attaches a custom VJP to `values`: the gradients of the results go to `sources` by `rule`, and
/// nowhere else. In a trace, `rule` may use no traced tensor but its operands, so pass what it
/// needs as `residuals`.
List with_custom_vjp(Inputs values, Inputs sources, Inputs residuals, VjpRule rule);

}  // namespace cornu::detail
