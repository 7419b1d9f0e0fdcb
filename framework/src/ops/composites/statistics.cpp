// Moments, counts and searches, in terms of reductions and gathers.

#include <array>
#include <bit>
#include <cmath>

#include "core/dtypes.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

using detail::compose;
using detail::compose_all;
using detail::Inputs;

}  // namespace

Tensor all(const Tensor& x, const Axes& axes, bool keepdims) {
  return logical_not(any(logical_not(x), axes, keepdims));
}

Tensor any(const Tensor& x, const Axes& axes, bool keepdims) {
  return compose(
      "any", x,
      [=](const Tensor& x) {
        const Tensor flags = cast(x, DType::boolean);
        return x.size() == 0 ? sum(flags, axes, keepdims) > 0 : max(flags, axes, keepdims);
      },
      axes, keepdims);
}

Tensor var(const Tensor& x, const Axes& axes, bool keepdims) {
  if (is_complex(x.dtype())) return var(real(x), axes, keepdims) + var(imag(x), axes, keepdims);
  // Squares overflow 16 bits long before their mean does.
  if (detail::is_half(x.dtype()))
    return cast(var(cast(x, DType::float32), axes, keepdims), x.dtype());
  return mean(square(x - mean(x, axes, true)), axes, keepdims);
}

Tensor logsumexp(const Tensor& x, const Axes& axes, bool keepdims) {
  return compose(
      "logsumexp", detail::as_floating(x),
      [=](const Tensor& x) {
        if (x.size() == 0) return log(sum(x, axes, keepdims));
        const Tensor largest = max(stop_gradient(x), axes, true);
        const Tensor shift = where(isfinite(largest), largest, 0);
        const Tensor total = sum(exp(x - shift), axes, keepdims);
        return log(total) + reshape(shift, total.shape());
      },
      axes, keepdims);
}

Tensor stddev(const Tensor& x, const Axes& axes, bool keepdims) {
  return sqrt(var(x, axes, keepdims));
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, bool keepdims) {
  return sum(cast(x, DType::boolean), axes, keepdims);
}

Tensor diff(const Tensor& x, int n, int axis) {
  if (n < 0) throw ValueError("diff: n must be at least 0, but is ", n, ".");
  Tensor result = x;
  for (; n > 0 && result.dim(axis) != 0; --n) {
    const Tensor later = slice_axis(result, axis, {.start = 1});
    const Tensor earlier = slice_axis(result, axis, {.stop = -1});
    result = x.dtype() == DType::boolean ? not_equal(later, earlier) : later - earlier;
  }
  return result;
}

Tensor multi_hot(const Tensor& indices, std::int64_t num_classes, DType dtype) {
  return cast(any(one_hot(indices, num_classes, DType::boolean), -2), dtype);
}

Tensor in_top_k(const Tensor& targets, const Tensor& predictions, std::int64_t k) {
  const Tensor own = take_along_axis(predictions, expand_dims(targets, -1), -1);
  return count_nonzero(predictions > where(isnan(own), -HUGE_VAL, own), -1) < k;
}

Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, std::string_view side) {
  if (side != "left" && side != "right") {
    throw ValueError(R"(searchsorted: side must be "left" or "right", but is ")", side, "\".");
  }
  return compose_all(
      "searchsorted", std::array{sorted_sequence, values}, [left = side == "left"](Inputs in) {
        if (in[0].rank() != 1)
          throw ShapeError("expected a vector, but the shape is ", in[0].shape(), ".");
        // A binary search for all values at once, which settles one bit of the count in each step.
        const std::int64_t size = in[0].size();
        Tensor count = zeros(in[1].shape(), DType::int32);
        for (auto bit = std::bit_floor(static_cast<std::uint64_t>(size)); bit > 0; bit /= 2) {
          const Tensor more = minimum(count + bit, size);
          const Tensor last = gather(in[0], more - 1);
          const Tensor precedes = left ? logical_or((last < in[1]), isnan(in[1]) > isnan(last))
                                       : logical_or(last <= in[1], isnan(in[1]));
          count = where(precedes, more, count);
        }
        return count;
      });
}

}  // namespace cornu
