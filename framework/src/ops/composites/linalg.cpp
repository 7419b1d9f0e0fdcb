// Products and norms, in terms of einsum and reductions.

#include "cornu/framework/ops/linalg.h"

#include <cmath>
#include <string>

#include "core/dtypes.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/matrix_functions.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/primitives/elementwise.h"

namespace cornu {

Tensor tensordot(const Tensor& a, const Tensor& b, const Ints& axes_a, const Ints& axes_b) {
  const std::string lower = "abcdefghijklmnopqrstuvwxyz";
  const std::string upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const std::string left = lower.substr(0, a.rank());
  std::string right = upper.substr(0, b.rank());
  std::string result = left + right;
  try {
    if (std::ssize(result) != a.rank() + b.rank()) throw ShapeError("a tensor has over 26 axes.");
    bool fits = Axes(axes_a).in(a.shape()).size() == Axes(axes_b).in(b.shape()).size();
    for (std::size_t i = 0; fits && i < axes_a.size(); ++i) {
      fits = Shape{a.dim(axes_a[i])}.is_compatible_with({b.dim(axes_b[i])});
      const char shared = left[a.shape().axis(axes_a[i])];
      std::erase(result, shared);
      std::erase(result, std::exchange(right[b.shape().axis(axes_b[i])], shared));
    }
    if (!fits) {
      throw ShapeError("axes ", axes_a, " of shape ", a.shape(), " do not match axes ", axes_b,
                       " of shape ", b.shape(), ".");
    }
  } catch (Error& error) {
    error.add_context("tensordot");
    throw;
  }
  return einsum(detail::concat(left, ",", right, "->", result), {a, b});
}

Tensor tensordot(const Tensor& a, const Tensor& b, int axes) {
  if (axes < 0 || axes > a.rank()) {
    throw ValueError("tensordot: axes must be from 0 to ", a.rank(), ", but is ", axes, ".");
  }
  return tensordot(a, b, Ints::range(-axes, 0), Ints::range(0, axes));
}

Tensor dot(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  return tensordot(a, b, -1, b.rank() == 1 ? -1 : -2);
}

Tensor outer(const Tensor& a, const Tensor& b) { return expand_dims(ravel(a), 1) * ravel(b); }

Tensor trace(const Tensor& x, std::int64_t offset, int axis1, int axis2) {
  return sum(diagonal(x, offset, axis1, axis2), -1);
}

namespace {

Tensor vector_norm(const Tensor& x, double ord, const Axes& axes, bool keepdims) {
  if (std::isnan(ord)) throw ValueError("norm: ord must be a number, but is NaN.");
  if (is_complex(x.dtype())) return vector_norm(abs(x), ord, axes, keepdims);
  // Powers overflow 16 bits long before their root does.
  if (detail::is_half(x.dtype()))
    return cast(vector_norm(cast(x, DType::float32), ord, axes, keepdims), x.dtype());
  const Tensor real = detail::as_floating(x);
  if (ord == 0) return cast(count_nonzero(real, axes, keepdims), real.dtype());
  if (ord == 1) return sum(abs(real), axes, keepdims);
  if (ord == 2) return sqrt(sum(square(real), axes, keepdims));
  if (std::isinf(ord)) return (ord > 0 ? max : min)(abs(real), axes, keepdims);
  return power(sum(power(abs(real), ord), axes, keepdims), 1 / ord);
}

}  // namespace

Tensor norm(const Tensor& x, std::optional<double> ord, const Axes& axes, bool keepdims) {
  if (const Ints listed = axes.in(x.shape()); ord && listed.size() > 1) {
    if (listed.size() > 2) {
      throw ShapeError("norm: ord needs one axis or two, but the axes are ", listed, ".");
    }
    return matrix_norm(x, *ord, listed[0], listed[1], keepdims);
  }
  return vector_norm(x, ord.value_or(2), axes, keepdims);
}

Tensor normalize(const Tensor& x, const Axes& axes, int order, double epsilon) {
  if (order < 1) throw ValueError("normalize: order must be at least 1, but is ", order, ".");
  if (detail::is_half(x.dtype())) {
    return cast(normalize(cast(x, DType::float32), axes, order, epsilon), x.dtype());
  }
  if (order != 2) return x / maximum(vector_norm(x, order, axes, true), epsilon);
  // The limit comes before the root, whose derivative at 0 would make the gradient NaN.
  return x * rsqrt(maximum(sum(square(detail::as_floating(x)), axes, true), epsilon * epsilon));
}

}  // namespace cornu
