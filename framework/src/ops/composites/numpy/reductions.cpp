// Reductions that weigh their elements or pass over some.

#include <array>
#include <cmath>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

Tensor replacing_nan(const Tensor& x, double value) {
  return is_floating(x.dtype()) ? where(isnan(x), value, x) : x;
}

/// `x` in a float type in which its sums do not overflow long before their mean does.
Tensor in_accumulator(const Tensor& x) { return cast(x, promote(x.dtype(), DType::float32)); }

Tensor nan_extreme(const Tensor& x, const Axes& axes, bool keepdims, bool is_max) {
  const Tensor extreme = is_max ? max(replacing_nan(x, -HUGE_VAL), axes, keepdims)
                                : min(replacing_nan(x, HUGE_VAL), axes, keepdims);
  return is_floating(x.dtype()) ? where(all(isnan(x), axes, keepdims), NAN, extreme) : extreme;
}

/// The index of the first element that equals `wanted`, or -1.
Tensor first_index_of(const Tensor& x, const Tensor& wanted, int axis, bool keepdims) {
  const Tensor found = equal(x, wanted);
  return where(any(found, axis, keepdims), argmax(cast(found, DType::int32), axis, keepdims), -1);
}

}  // namespace

Tensor ptp(const Tensor& x, const Axes& axes, bool keepdims) {
  return max(x, axes, keepdims) - min(x, axes, keepdims);
}

Tensor average(const Tensor& x, const Tensor& weights, const Axes& axes) {
  return detail::compose_all(
      "average", std::array{x, weights},
      [=](detail::Inputs in) {
        const Shape& shape = in[0].shape();
        Tensor spread = in_accumulator(in[1]);
        if (spread.shape() != shape) {
          const Ints along = axes.in(shape);
          if (along.size() != 1 || spread.shape() != Shape{shape[along[0]]}) {
            throw ShapeError("expected weights of shape ", shape, " or a vector of them along one ",
                             "axis, but got ", spread.shape(), " for the axes ", along, ".");
          }
          spread = reshape(spread, Shape(Ints::repeat(1, shape.rank())).with(along[0], -1));
        }
        const Tensor result = sum(in[0] * spread, axes) / sum(spread, axes);
        const DType common = promote(in[0].dtype(), in[1].dtype());
        return is_floating(common) ? cast(result, common) : result;
      },
      axes);
}

Tensor nansum(const Tensor& x, const Axes& axes, bool keepdims) {
  return sum(replacing_nan(x, 0), axes, keepdims);
}

Tensor nanprod(const Tensor& x, const Axes& axes, bool keepdims) {
  return prod(replacing_nan(x, 1), axes, keepdims);
}

Tensor nanmax(const Tensor& x, const Axes& axes, bool keepdims) {
  return nan_extreme(x, axes, keepdims, true);
}

Tensor nanmin(const Tensor& x, const Axes& axes, bool keepdims) {
  return nan_extreme(x, axes, keepdims, false);
}

Tensor nanmean(const Tensor& x, const Axes& axes, bool keepdims) {
  const Tensor count = sum(logical_not(isnan(x)), axes, keepdims);
  return cast(nansum(in_accumulator(x), axes, keepdims) / count, detail::as_floating(x).dtype());
}

Tensor nanvar(const Tensor& x, const Axes& axes, bool keepdims) {
  const Tensor wide = in_accumulator(x);
  // NaN is replaced before it is squared, or it would spoil the other gradients.
  const Tensor deviations = where(isnan(x), 0, wide - nanmean(wide, axes, true));
  const Tensor count = sum(logical_not(isnan(x)), axes, keepdims);
  return cast(sum(square(deviations), axes, keepdims) / count, detail::as_floating(x).dtype());
}

Tensor nanstd(const Tensor& x, const Axes& axes, bool keepdims) {
  return cast(sqrt(nanvar(in_accumulator(x), axes, keepdims)), detail::as_floating(x).dtype());
}

Tensor nanargmax(const Tensor& x, int axis, bool keepdims) {
  return first_index_of(x, nanmax(x, axis, true), axis, keepdims);
}

Tensor nanargmin(const Tensor& x, int axis, bool keepdims) {
  return first_index_of(x, nanmin(x, axis, true), axis, keepdims);
}

Tensor nancumsum(const Tensor& x, int axis) { return cumsum(replacing_nan(x, 0), axis); }

Tensor nancumprod(const Tensor& x, int axis) { return cumprod(replacing_nan(x, 1), axis); }

Tensor inner(const Tensor& a, const Tensor& b) {
  return a.rank() == 0 || b.rank() == 0 ? a * b : tensordot(a, b, -1, -1);
}

Tensor vdot(const Tensor& a, const Tensor& b) { return inner(conjugate(ravel(a)), ravel(b)); }

}  // namespace cornu
