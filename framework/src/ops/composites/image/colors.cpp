#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "ops/primitives/elementwise.h"

namespace cornu::image {
namespace {

/// The three channels, each keeping its axis.
std::vector<Tensor> three_channels(const Tensor& images) {
  if (images.dim(-1) != 3) throw ShapeError("expected 3 channels, found shape ", images.shape());
  return split(detail::as_floating(images), 3, -1);
}

}  // namespace

Tensor rgb_to_grayscale(const Tensor& images) {
  if (images.dim(-1) == 1) return detail::as_floating(images);
  const std::vector<Tensor> rgb = three_channels(images);
  return 0.2989 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2];
}

Tensor rgb_to_hsv(const Tensor& images) {
  const std::vector<Tensor> rgb = three_channels(images);
  const Tensor& red = rgb[0];
  const Tensor& green = rgb[1];
  const Tensor& blue = rgb[2];
  const Tensor value = maximum(maximum(red, green), blue);
  const Tensor range = value - minimum(minimum(red, green), blue);
  const Tensor sixths =
      where(equal(value, red), green - blue,
            where(equal(value, green), blue - red + 2 * range, red - green + 4 * range));
  const Tensor saturation = where(value > 0, divide_no_nan(range, value), 0);
  return concatenate({mod(divide_no_nan(sixths, range) / 6, 1), saturation, value}, -1);
}

Tensor hsv_to_rgb(const Tensor& images) {
  const std::vector<Tensor> hsv = three_channels(images);
  const Tensor sector = mod(6 * hsv[0] + tensor({5, 3, 1}), 6);
  return hsv[2] * (1 - hsv[1] * clip(minimum(sector, 4 - sector), 0, 1));
}

}  // namespace cornu::image
