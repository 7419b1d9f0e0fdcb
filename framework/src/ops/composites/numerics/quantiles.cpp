// Order statistics.

#include <array>
#include <cmath>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/framework/ops/statistics.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

void require_fractions(std::string_view name, const std::vector<double>& fractions) {
  for (const double q : fractions) {
    if (!(q >= 0 && q <= 1)) throw ValueError(name, ": q must be from 0 to 1, but is ", q, ".");
  }
}

/// The elements at `ranks` in each row, where a rank may lie between two elements.
Tensor at_ranks(const Tensor& sorted, const Tensor& ranks, std::string_view method) {
  const auto pick = [&](const Tensor& whole) {
    return take_along_axis(sorted, cast(whole, DType::int64), -1);
  };
  if (method == "nearest") return pick(round(ranks));
  if (method == "higher") return pick(ceil(ranks));
  Tensor below = pick(floor(ranks));
  if (method == "lower") return below;
  const Tensor fraction = ranks - floor(ranks);
  const Operand weight = method == "midpoint" ? Operand(0.5) : cast(fraction, sorted.dtype());
  // An infinite element times a weight of zero would be NaN.
  return where(fraction > 0, below * (1 - weight) + pick(ceil(ranks)) * weight, below);
}

Tensor quantiles_of(const Tensor& x, const Tensor& q, const QuantileOptions& options,
                    bool skips_nan) {
  detail::require_one_of("method", options.method,
                         {"linear", "lower", "higher", "midpoint", "nearest"});
  const Ints reduced = options.axes.in(x.shape());
  Ints order = Ints::range(0, x.rank());
  Shape others = x.shape();
  Shape kept = x.shape();
  std::int64_t count = 1;
  for (std::size_t i = reduced.size(); i-- > 0;) {
    order.erase(order.begin() + reduced[i]);
    others = others.without(reduced[i]);
    kept = kept.with(reduced[i], 1);
    count *= x.dim(reduced[i]);
  }
  if (count == 0) {
    throw ShapeError("expected at least one element along axes ", reduced, ", but the shape is ",
                     x.shape(), ".");
  }
  order.append(reduced);
  const Tensor sorted =
      sort(reshape(transpose(detail::as_floating(x), order), {others.size(), count}));

  // A float32 tenth of ten is 1 only in float32, which however cannot count beyond 2^24.
  const DType exact = count > 1 << 24 ? DType::float64 : promote(q.dtype(), DType::float32);
  const Tensor fractions = reshape(cast(q, exact), {1, q.size()});
  const Tensor is_fraction = logical_and(fractions >= 0, fractions <= 1);
  const Operand last = skips_nan
                           ? Operand(maximum(count - 1 - count_nonzero(isnan(sorted), -1, true), 0))
                           : count - 1;
  Tensor values = at_ranks(sorted, where(is_fraction, fractions, 0) * last, options.method);
  values = where(is_fraction, values, NAN);
  if (!skips_nan) values = where(isnan(slice_axis(sorted, -1, {.start = -1})), NAN, values);
  return reshape(transpose(values), q.shape() + (options.keepdims ? kept : others));
}

Tensor quantiles_named(std::string_view name, const Tensor& x, const Tensor& q,
                       const QuantileOptions& options, bool skips_nan) {
  if (q.has_values()) require_fractions(name, q.to_vector<double>());
  const auto body = [=](detail::Inputs in) {
    return quantiles_of(in[0], in[1], options, skips_nan);
  };
  return detail::compose_all(name, std::array{x, q}, body, options.axes, options.keepdims,
                             Config(options.method));
}

Tensor one_quantile(std::string_view name, const Tensor& x, double q, const Axes& axes,
                    bool keepdims, bool skips_nan) {
  require_fractions(name, {q});
  const auto body = [=](const Tensor& x) {
    return quantiles_of(x, full({}, q, DType::float64), {axes, keepdims}, skips_nan);
  };
  return detail::compose(name, x, body, axes, keepdims, Scalar(q));
}

}  // namespace

Tensor quantile(const Tensor& x, const Tensor& q, const QuantileOptions& options) {
  return quantiles_named("quantile", x, q, options, false);
}

Tensor nanquantile(const Tensor& x, const Tensor& q, const QuantileOptions& options) {
  return quantiles_named("nanquantile", x, q, options, true);
}

Tensor quantile(const Tensor& x, double q, const Axes& axes, bool keepdims) {
  return one_quantile("quantile", x, q, axes, keepdims, false);
}

Tensor median(const Tensor& x, const Axes& axes, bool keepdims) {
  return one_quantile("median", x, 0.5, axes, keepdims, false);
}

Tensor nanmedian(const Tensor& x, const Axes& axes, bool keepdims) {
  return one_quantile("nanmedian", x, 0.5, axes, keepdims, true);
}

}  // namespace cornu
