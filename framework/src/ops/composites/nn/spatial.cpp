// Convolutions and poolings that are written in the primitive ones.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/nn.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/window_params.h"

namespace cornu {
namespace {

/// Pools `axis` into `count` windows.
Tensor pool_axis(const Tensor& x, int axis, std::int64_t count, bool averages) {
  const std::int64_t size = x.dim(axis);
  if (size == 0) throw ShapeError("axis ", axis, " of the input is empty: ", x.shape(), ".");
  if (size % count == 0) {
    const Tensor parts = reshape(x, x.shape().with(axis, size / count).inserting(axis, count));
    return averages ? mean(parts, axis + 1) : max(parts, axis + 1);
  }
  // All windows are gathered at the greatest length, and the taps past a window's end are masked.
  const Tensor k = expand_dims(arange(count, DType::int64), -1);
  const Tensor starts = floor_divide(k * size, count);
  const Tensor stops = floor_divide((k + 1) * size + (count - 1), count);
  const std::int64_t longest = std::min(size / count + 2, size);
  const Tensor taps = starts + arange(longest, DType::int64);
  const Tensor windows = take(x, minimum(taps, stops - 1), axis);
  if (!averages) return max(windows, axis + 1);  // The last element again changes no maximum.
  const Shape later(Ints::repeat(1, x.rank() - axis - 1));
  const Tensor sums = sum(where(reshape(taps < stops, taps.shape() + later), windows, 0), axis + 1);
  return sums / cast(reshape(stops - starts, Shape{count} + later), x.dtype());
}

Tensor pool_adaptively(std::string_view name, const Tensor& input, const Ints& output_size,
                       bool averages) {
  return detail::compose(
      name, averages ? detail::as_floating(input) : input,
      [=](Tensor x) {
        const int axes = detail::spatial_axes(x.shape());
        const Ints counts = detail::for_each_axis("output_size", output_size, axes);
        for (int i = 0; i < axes; ++i) x = pool_axis(x, i + 1, counts[i], averages);
        return x;
      },
      output_size);
}

}  // namespace

Tensor separable_conv(const Tensor& x, const Tensor& depthwise_kernel,
                      const Tensor& pointwise_kernel, const ConvOptions& options) {
  return conv(depthwise_conv(x, depthwise_kernel, options), pointwise_kernel);
}

Tensor adaptive_max_pool(const Tensor& x, const Ints& output_size) {
  return pool_adaptively("adaptive_max_pool", x, output_size, false);
}

Tensor adaptive_average_pool(const Tensor& x, const Ints& output_size) {
  return pool_adaptively("adaptive_average_pool", x, output_size, true);
}

}  // namespace cornu
