#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/tensor.h"

namespace cornu {

/// The cross products of the vectors along `axis_a` and `axis_b`, along `axis_c` of the result.
/// A vector of 2 elements has a third of zero, and two such give only the third of their product.
Tensor cross(const Tensor& a, const Tensor& b, int axis_a = -1, int axis_b = -1, int axis_c = -1);
/// The Kronecker product: a copy of `b` for each element of `a`, scaled by it.
Tensor kron(const Tensor& a, const Tensor& b);
/// The Vandermonde matrix, whose columns are falling or `increasing` powers of a vector. By default
/// it is square.
Tensor vander(const Tensor& x, std::optional<std::int64_t> columns = {}, bool increasing = false);
/// The Euclidean distance from each row of `x` to each row of `y`. Its gradient at 0 is 0.
Tensor cdist(const Tensor& x, const Tensor& y);

}  // namespace cornu
