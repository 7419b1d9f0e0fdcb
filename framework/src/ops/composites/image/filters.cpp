// Linear filters, and the measures of similarity.

#include <algorithm>
#include <array>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "ops/composites/composite.h"
#include "ops/composites/image/images.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/window_params.h"

namespace cornu::image {
namespace {

/// A bell curve of `size` taps that sum to 1.
Tensor gaussian_taps(std::int64_t size, const Tensor& sigma) {
  constexpr std::int64_t kMaxTaps = 1 << 16;
  if (size < 1 || size > kMaxTaps) {
    throw ValueError("expected a filter of 1 to ", kMaxTaps, " pixels, found ", size);
  }
  const Tensor squares = square(arange(size, sigma.dtype()) - static_cast<double>(size - 1) / 2);
  // The floor under the variance makes a sigma of 0 leave the image as it is.
  return softmax((min(squares) - squares) / (2 * maximum(square(sigma), 1e-12)));
}

/// Filters each channel with the vector `vertical`, and then with `horizontal`.
Tensor separable_filter(const Tensor& x, const Tensor& vertical, const Tensor& horizontal,
                        const std::string& padding) {
  const auto filter = [&](const Tensor& images, const Tensor& taps, int axis) {
    const Shape along = Shape{1, 1, 1, 1}.with(axis, taps.size());
    const Tensor kernel = broadcast_to(reshape(taps, along), along.with(2, x.dim(3)));
    return depthwise_conv(images, cast(kernel, x.dtype()), {.padding = padding});
  };
  return filter(filter(x, vertical, 0), horizontal, 1);
}

}  // namespace

Tensor gaussian_blur(const Tensor& images, const Ints& kernel_size, const Operand& sigma) {
  const Tensor sigmas = sigma.as(promote(images.dtype(), DType::float32));
  return detail::compose_all("gaussian_blur", std::array{images, sigmas}, [=](detail::Inputs in) {
    detail::require_images(in[0]);
    const Ints sizes = detail::for_each_axis("kernel_size", kernel_size, 2);
    if (in[1].rank() > 1 || (in[1].size() != 1 && in[1].size() != 2)) {
      throw ShapeError("expected one or two numbers for sigma, found shape ", in[1].shape());
    }
    const Tensor each = broadcast_to(in[1], {2});
    return separable_filter(detail::as_floating(in[0]), gaussian_taps(sizes[0], each[0]),
                            gaussian_taps(sizes[1], each[1]), "same");
  });
}

Tensor sobel_edges(const Tensor& images) {
  return detail::compose("sobel_edges", images, [](const Tensor& x) {
    detail::require_images(x);
    const Tensor padded = pad(detail::as_floating(x), {{0, 0}, {1, 1}, {1, 1}, {0, 0}}, "reflect");
    const Tensor difference = tensor({-1, 0, 1});
    const Tensor smoothing = tensor({1, 2, 1});
    return stack({separable_filter(padded, difference, smoothing, "valid"),
                  separable_filter(padded, smoothing, difference, "valid")},
                 -1);
  });
}

Tensor ssim(const Tensor& images1, const Tensor& images2, const SsimOptions& options) {
  const auto body = [=](detail::Inputs in) {
    detail::require_images(in[0]);
    detail::require_images(in[1]);
    const DType dtype = in[0].dtype();
    const DType exact = promote(dtype, DType::float32);
    const Tensor x = cast(in[0], exact);
    const Tensor y = cast(in[1], exact);
    const Tensor taps = gaussian_taps(options.filter_size, full({}, options.filter_sigma, exact));
    const auto local = [&](const Tensor& z) { return separable_filter(z, taps, taps, "valid"); };
    const Tensor mean_x = local(x);
    const Tensor mean_y = local(y);
    const Tensor product = 2 * mean_x * mean_y;
    const Tensor squares = square(mean_x) + square(mean_y);
    const double c1 = options.k1 * options.max_val * options.k1 * options.max_val;
    const double c2 = options.k2 * options.max_val * options.k2 * options.max_val;
    const Tensor luminance = (product + c1) / (squares + c1);
    const Tensor structure =
        (2 * local(x * y) - product + c2) / (local(square(x) + square(y)) - squares + c2);
    return cast(mean(luminance * structure, {1, 2, 3}), dtype);
  };
  return detail::compose_all("ssim", std::array{detail::as_floating(images1), images2}, body,
                             Config(options.max_val), options.filter_size,
                             Config(options.filter_sigma), Config(options.k1), Config(options.k2));
}

Tensor psnr(const Tensor& x1, const Tensor& x2, const Operand& max_val) {
  if (!x1.shape().is_compatible_with(x2.shape())) {
    throw ShapeError("psnr: expected tensors of one shape, found ", x1.shape(), " and ",
                     x2.shape());
  }
  const Tensor error = mean(square(detail::as_floating(x1) - detail::as_floating(x2)));
  return 20 * log10(max_val.as(error.dtype())) - 10 * log10(error);
}

}  // namespace cornu::image
