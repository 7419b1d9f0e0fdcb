#pragma once

#include <functional>
#include <span>
#include <utility>

#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

/// The kernel of an op that holds graphs, such as a loop, with those compiled for `backend`; or
/// of a host function; an empty one for any other op. It steers from the host.
Kernel bind_control(const Signature& signature, Backend& backend);

/// One half of a reversible block.
using Residual = std::function<Tensor(const Tensor&)>;

/// Replaces (a, b) by (b, a + f(b)) for each f of `residuals`. The gradient rebuilds each pair from
/// the next, so it keeps none but the last.
std::pair<Tensor, Tensor> reversible(std::span<const Residual> residuals, const Tensor& a,
                                     const Tensor& b);

}  // namespace cornu::detail
