#pragma once

#include <functional>

#include "cornu/framework/tensor.h"

namespace cornu::testing {

using Formula = std::function<Tensor(const Tensor&)>;

/// The gradient of the sum of `formula`, as a formula.
Formula gradient_of(const Formula& formula);

/// Expects `formula` to equal `plain` at `x`, eagerly and compiled: in value, in first and second
/// derivatives of both modes, under a tape outside a graph function, and over a batch.
void expect_like(const Formula& formula, const Formula& plain, const Tensor& x);

}  // namespace cornu::testing
