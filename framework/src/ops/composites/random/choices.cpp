// Random choices among the entries of a tensor.

#include <bit>

#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/random.h"

namespace cornu::random {
namespace {

void refuse_symbolic(std::string_view name, const Tensor& x) {
  if (!detail::is_symbolic(x)) return;
  throw UsageError(name, ": the input is symbolic, so the network would keep one draw for good. ",
                   "Draw in the call() of a layer.");
}

}  // namespace

Tensor categorical(const Tensor& logits, std::int64_t num_samples, DType dtype, const Seed& seed) {
  refuse_symbolic("random::categorical", logits);
  if (logits.rank() == 0 || logits.dim(-1) == 0) {
    throw ShapeError("random::categorical: expected logits of (..., classes), but their shape is ",
                     logits.shape(), ".");
  }
  if (num_samples < 0) {
    throw ValueError("random::categorical: num_samples must be at least 0, but is ", num_samples,
                     ".");
  }
  const Tensor wide = cast(stop_gradient(logits), DType::float64);
  const Tensor top = max(wide, -1, true);
  // The test for the largest keeps an infinite logit from giving NaN.
  const Tensor cumulative = cumsum(where(equal(wide, top), 1, exp(wide - top)), -1);
  const Shape shape = logits.shape().with(-1, num_samples);
  const Tensor levels =
      uniform(shape, 0, 1, DType::float64, seed) * slice_axis(cumulative, -1, {.start = -1});
  // A binary search for how many of the running sums each level reaches.
  const std::int64_t last = logits.dim(-1) - 1;
  Tensor classes = zeros(shape, DType::int64);
  for (auto step = std::bit_floor(static_cast<std::uint64_t>(last)); step > 0; step /= 2) {
    const Tensor further = minimum(classes + step, last);
    classes = where(take_along_axis(cumulative, further - 1, -1) <= levels, further, classes);
  }
  return cast(classes, dtype);
}

Tensor shuffle(const Tensor& x, int axis, const Seed& seed) {
  refuse_symbolic("random::shuffle", x);
  return take(x, permutation(x.dim(axis), seed), axis);
}

}  // namespace cornu::random
