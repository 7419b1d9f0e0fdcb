#include "cornu/framework/ops/matrix_functions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/factorizations.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/framework/options.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/linalg/linalg.h"

namespace cornu {
namespace {

using detail::as_floating;
using detail::compose;
using detail::compose_all;
using detail::Inputs;
using detail::Structure;

bool holds_vectors(const Tensor& a, const Tensor& b) {
  return b.rank() == 1 || b.rank() == a.rank() - 1;
}

Tensor solve_system(const Tensor& a, const Tensor& b, Structure structure) {
  detail::require_square(a);
  const bool vectors = holds_vectors(a, b);
  const Tensor right = vectors ? expand_dims(b, -1) : b;
  detail::require_matrices(right);
  if (right.dim(-2) != a.dim(-1)) {
    throw ShapeError("matrices of shape ", a.shape(), " need ", a.dim(-1),
                     " rows on the right, but the shape there is ", b.shape(), ".");
  }
  const DType dtype = promote(as_floating(a).dtype(), as_floating(b).dtype());
  const Shape batch = broadcast_shapes(a.shape().slice(0, -2), right.shape().slice(0, -2));
  const auto batched = [&](const Tensor& x) {
    return broadcast_to(cast(x, dtype), batch + x.shape().slice(-2));
  };
  Tensor x;
  if (a.rank() == 2 && right.rank() > 2) {
    // One factorization serves the whole batch.
    const Tensor rows = moveaxis(cast(right, dtype), -2, 0);
    const Tensor columns = reshape(rows, {a.dim(0), rows.shape().slice(1).size()});
    x = detail::apply(detail::kSolve, {cast(a, dtype), columns}, structure);
    x = moveaxis(reshape(x, rows.shape()), 0, -2);
  } else {
    x = detail::apply(detail::kSolve, {batched(a), batched(right)}, structure);
  }
  return vectors ? squeeze(x, -1) : x;
}

Tensor identity_like(const Tensor& x) {
  detail::require_square(x);
  return broadcast_to(eye(x.dim(-1), x.dtype()), x.shape());
}

/// 16-bit floats get float32's: with their own, a cutoff would exceed every singular value.
double epsilon_for(const Tensor& x) {
  return x.dtype() == DType::float64 ? DBL_EPSILON : FLT_EPSILON;
}

/// The relative size below which a singular value is lost in rounding.
double noise_level(const Tensor& x) {
  detail::require_matrices(x);
  return epsilon_for(x) * static_cast<double>(std::max(x.dim(-2), x.dim(-1)));
}

/// Numbers whose product is the determinant: the diagonal of U, negated where rows were swapped.
Tensor determinant_factors(const Tensor& x) {
  detail::require_square(x);
  const auto [lu, pivots] = lu_factor(x);
  const Tensor factors = diagonal(lu, 0, -2, -1);
  return where(equal(pivots, arange(x.dim(-1))), factors, -factors);
}

/// `reduce` of `x` with the two axes last, in the shape of a reduction over those.
template <typename Reduce>
Tensor reduce_matrices(std::string_view name, const Tensor& x, const Ints& axes, bool keepdims,
                       Reduce reduce) {
  return compose(name, x, [=](const Tensor& x) {
    const Ints sorted = Axes(axes).in(x.shape());
    Ints order = Ints::range(0, x.rank());
    order.erase(order.begin() + sorted[1]);
    order.erase(order.begin() + sorted[0]);
    order.append(axes);
    const Tensor result = reduce(transpose(as_floating(x), order));
    return keepdims ? reshape(result, x.shape().with(axes[0], 1).with(axes[1], 1)) : result;
  });
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) {
  return compose_all("solve", std::array{a, b},
                     [](Inputs in) { return solve_system(in[0], in[1], Structure::general); });
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower) {
  const auto body = [=](Inputs in) {
    return solve_system(in[0], in[1], lower ? Structure::lower : Structure::upper);
  };
  return compose_all("solve_triangular", std::array{a, b}, body, lower);
}

Tensor lstsq(const Tensor& a, const Tensor& b, std::optional<double> rcond) {
  const auto body = [=](Inputs in) {
    const Tensor left = cast(in[0], promote(as_floating(in[0]).dtype(), in[1].dtype()));
    double cutoff = rcond.value_or(noise_level(left));
    if (cutoff < 0) cutoff = epsilon_for(left);  // As in LAPACK.
    if (!holds_vectors(left, in[1])) return matmul(pinv(left, cutoff), in[1]);
    return squeeze(matmul(pinv(left, cutoff), expand_dims(in[1], -1)), -1);
  };
  return compose_all("lstsq", std::array{a, b}, body, to_config(rcond));
}

Tensor inv(const Tensor& x) {
  return compose("inv", x, [](const Tensor& x) {
    return solve_system(x, identity_like(x), Structure::general);
  });
}

Tensor pinv(const Tensor& x, std::optional<double> rcond) {
  const auto body = [=](const Tensor& x) {
    const double cutoff = rcond.value_or(10 * noise_level(x));
    detail::require_non_negative("rcond", cutoff);
    return detail::apply(detail::kPinv, {as_floating(x)}, cutoff);
  };
  return compose("pinv", x, body, to_config(rcond));
}

Tensor cholesky_inverse(const Tensor& factor, bool upper) {
  const auto body = [=](const Tensor& x) {
    const Tensor inverse = solve_triangular(x, identity_like(x), !upper);
    return matmul(inverse, inverse, {.transpose_a = !upper, .transpose_b = upper});
  };
  return compose("cholesky_inverse", factor, body, upper);
}

Tensor matrix_power(const Tensor& x, std::int64_t n) {
  const auto body = [=](const Tensor& x) {
    detail::require_square(x);
    if (n == 0) return identity_like(x);
    const Tensor base = n < 0 ? inv(x) : x;
    const auto bits = static_cast<std::uint64_t>(n);
    const std::uint64_t count = n < 0 ? -bits : bits;
    Tensor result = base;
    for (std::uint64_t bit = std::bit_floor(count) / 2; bit != 0; bit /= 2) {
      result = matmul(result, result);
      if ((count & bit) != 0) result = matmul(result, base);
    }
    return result;
  };
  return compose("matrix_power", x, body, n);
}

Tensor det(const Tensor& x) {
  return compose("det", x, [](const Tensor& x) { return prod(determinant_factors(x), -1); });
}

SignedLog slogdet(const Tensor& x) {
  const std::vector<Tensor> results = compose("slogdet", x, [](const Tensor& x) {
    const Tensor factors = determinant_factors(x);
    return std::vector{prod(sign(factors), -1), sum(log(abs(factors)), -1)};
  });
  return {results[0], results[1]};
}

Tensor logdet(const Tensor& x) {
  return compose("logdet", x,
                 [](const Tensor& x) { return sum(log(abs(determinant_factors(x))), -1); });
}

Tensor matrix_rank(const Tensor& x, std::optional<double> tol) {
  const auto body = [=](const Tensor& x) {
    const Tensor s = svdvals(stop_gradient(x));
    return count_nonzero(tol ? s > *tol : s > slice_axis(s, -1, {.stop = 1}) * noise_level(x), -1);
  };
  return compose("matrix_rank", x, body, to_config(tol));
}

Tensor matrix_norm(const Tensor& x, double ord, int row_axis, int column_axis, bool keepdims) {
  const double kind = std::abs(ord);
  if (kind != 1 && kind != 2 && !std::isinf(kind)) {
    throw ValueError(
        "norm: for matrices ord must be 1, 2, infinity or the negative of one, but is ", ord, ".");
  }
  return reduce_matrices("matrix_norm", x, {row_axis, column_axis}, keepdims, [=](const Tensor& x) {
    const Tensor sizes = kind == 2 ? svdvals(x) : sum(abs(x), kind == 1 ? -2 : -1);
    return ord > 0 ? max(sizes, -1) : min(sizes, -1);
  });
}

Tensor nuclear_norm(const Tensor& x, int row_axis, int column_axis, bool keepdims) {
  return reduce_matrices("nuclear_norm", x, {row_axis, column_axis}, keepdims,
                         [](const Tensor& x) { return sum(svdvals(x), -1); });
}

}  // namespace cornu
