#pragma once

#include <functional>
#include <span>
#include <utility>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// One half of a reversible block.
using Residual = std::function<Tensor(const Tensor&)>;

/// A stack of reversible blocks, as in RevNet: replaces (a, b) by (b, a + f(b)) for each f of
/// `residuals`. The backward pass rebuilds each pair from the next, so only the last is stored.
std::pair<Tensor, Tensor> reversible(std::span<const Residual> residuals, const Tensor& a,
                                     const Tensor& b);

}  // namespace cornu::detail
