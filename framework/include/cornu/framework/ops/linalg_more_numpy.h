#pragma once

#include "cornu/framework/tensor.h"

namespace cornu {

/// The sum of products over the last axis of both.
Tensor inner(const Tensor& a, const Tensor& b);
/// The sum of the products of all elements, in row-major order. Those of `a` are conjugated.
Tensor vdot(const Tensor& a, const Tensor& b);

}  // namespace cornu
