#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Options of `matmul`.
struct MatmulOptions {
  bool transpose_a = false;  ///< Exchanges the last two axes of the left factor.
  bool transpose_b = false;  ///< Exchanges the last two axes of the right factor.

  /// Whether all fields are the same.
  bool operator==(const MatmulOptions&) const = default;
};

/// The matrix product over the last two axes, as in NumPy: the other axes broadcast, and a vector
/// counts as one row on the left or one column on the right.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// A sum of products in Einstein's notation, such as "bqd,bkd->bqk". "..." is allowed.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

/// The sum of products over `axes_a` of `a` and, in the same order, `axes_b` of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, const Ints& axes_a, const Ints& axes_b);
/// The same over the last `axes` axes of `a` and the first of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, int axes = 2);
/// NumPy's `dot`: the sum of products over the last axis of `a` and the last but one of `b`.
Tensor dot(const Tensor& a, const Tensor& b);
/// The matrix of the products of each element of `a` with each of `b`.
Tensor outer(const Tensor& a, const Tensor& b);
/// The sum along a diagonal, as `diagonal` picks it.
Tensor trace(const Tensor& x, std::int64_t offset = 0, int axis1 = 0, int axis2 = 1);

/// The Euclidean length of the elements along `axes`. Along one axis `ord` gives another norm: it
/// may be infinite, and 0 counts the elements that are not zero.
Tensor norm(const Tensor& x, std::optional<double> ord = {}, const Axes& axes = {},
            bool keepdims = false);
/// `x` divided by its `norm` along `axes`, or by `epsilon` if that is larger.
Tensor normalize(const Tensor& x, const Axes& axes = -1, int order = 2, double epsilon = 1e-7);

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

/// The sum of products over the last axis of both.
Tensor inner(const Tensor& a, const Tensor& b);
/// The sum of the products of all elements, in row-major order. Those of `a` are conjugated.
Tensor vdot(const Tensor& a, const Tensor& b);

}  // namespace cornu
