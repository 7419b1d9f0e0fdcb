#include <algorithm>
#include <cmath>
#include <numbers>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "ops/composites/composite.h"
#include "ops/composites/image/images.h"
#include "ops/primitives/elementwise.h"

namespace cornu::image {
namespace {

/// The weight of a pixel by its distance, which is less than `radius`.
struct Filter {
  double radius;
  double (*weight)(double distance, double radius);
};

double triangle(double x, double /*radius*/) { return 1 - x; }

double keys_cubic(double x, double /*radius*/) {
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2;
}

double lanczos(double x, double radius) {
  const double angle = std::numbers::pi * x;
  return x < 1e-3 ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
}

Filter filter_named(const std::string& name) {
  if (name == "bilinear") return {1, triangle};
  if (name == "bicubic") return {2, keys_cubic};
  if (name == "lanczos3") return {3, lanczos};
  if (name == "lanczos5") return {5, lanczos};
  detail::throw_unknown("interpolation", name,
                        {"bilinear", "nearest", "bicubic", "lanczos3", "lanczos5", "area"});
}

/// The consecutive pixels from which one output pixel is made.
struct Taps {
  std::int64_t first = 0;
  std::vector<double> weights = {};
};

Taps taps_of(std::int64_t position, std::int64_t from, std::int64_t to,
             const ResizeOptions& options) {
  // In float32, so that a centre on the border of two pixels falls to the same one as in Keras.
  const float scale = static_cast<float>(from) / static_cast<float>(to);
  double centre = (static_cast<float>(position) + 0.5F) * scale;
  if (options.interpolation == "nearest") {
    return {std::min(static_cast<std::int64_t>(centre), from - 1), {1}};
  }
  // TensorFlow looks this filter up in a table.
  if (options.interpolation == "bicubic" && !options.antialias) {
    centre = std::nearbyint(centre * 1024) / 1024;
  }
  const bool is_area = options.interpolation == "area";
  const Filter filter = is_area ? Filter{0.5 + scale / 2, {}} : filter_named(options.interpolation);
  const double stretch = options.antialias && !is_area ? std::max(scale, 1.0F) : 1;
  const double reach = filter.radius * stretch;
  Taps taps{std::max<std::int64_t>(std::floor(centre - reach + 0.5), 0)};
  double total = 0;
  for (std::int64_t pixel = taps.first; pixel < from && pixel + 0.5 < centre + reach; ++pixel) {
    const double distance = std::abs(pixel + 0.5 - centre) / stretch;
    total += taps.weights.emplace_back(is_area ? std::min<double>({reach - distance, scale, 1})
                                               : filter.weight(distance, filter.radius));
  }
  for (double& weight : taps.weights) weight /= total;
  return taps;
}

Tensor resize_axis(const Tensor& x, int axis, std::int64_t size, const ResizeOptions& options) {
  std::vector<Taps> all;
  std::size_t most = 0;
  for (std::int64_t position = 0; position < size; ++position) {
    most = std::max(most,
                    all.emplace_back(taps_of(position, x.dim(axis), size, options)).weights.size());
  }
  if (x.dim(axis) == size) return x;
  const Shape along_axis = Shape{1, 1, 1, 1}.with(axis, size);
  Tensor result;
  for (std::size_t tap = 0; tap < most; ++tap) {
    std::vector<std::int64_t> pixels;
    std::vector<double> weights;
    for (const Taps& taps : all) {
      pixels.push_back(taps.first + std::min(tap, taps.weights.size() - 1));
      weights.push_back(tap < taps.weights.size() ? taps.weights[tap] : 0);
    }
    Tensor term = gather(x, Tensor::copy_of(pixels, {size}), axis);
    if (most > 1) term *= cast(Tensor::copy_of(weights, along_axis), x.dtype());
    result = tap == 0 ? term : result + term;
  }
  return result;
}

/// The images cropped or padded about their centres to the proportions of `height` and `width`.
Tensor to_aspect_ratio(const Tensor& x, std::int64_t height, std::int64_t width,
                       const ResizeOptions& options) {
  const Ints fitting = {0, x.dim(2) * height / width, x.dim(1) * width / height};
  std::vector<Slice> kept(3);
  PadWidths border(4);
  for (const int axis : {1, 2}) {
    const std::int64_t size = std::clamp<std::int64_t>(fitting[axis], 1, x.dim(axis));
    const std::int64_t start = (x.dim(axis) - size) / 2;
    kept[axis] = {start, start + size};
    const std::int64_t margin = std::max<std::int64_t>(fitting[axis] - x.dim(axis), 0) / 2;
    border[axis] = {margin, margin};
  }
  if (options.crop_to_aspect_ratio) return slice(x, kept);
  return pad(x, border, "constant", options.fill_value);
}

}  // namespace

Tensor resize(const Tensor& images, std::int64_t height, std::int64_t width,
              const ResizeOptions& options) {
  const auto body = [=](const Tensor& given) {
    detail::require_images(given);
    // Beyond this, float32 positions no longer tell pixels apart.
    constexpr std::int64_t kLargest = 1 << 23;
    if (std::min(height, width) < 1 || std::max(height, width) > kLargest) {
      throw ValueError("expected sizes from 1 to ", kLargest, ", found ", Ints{height, width});
    }
    if (options.crop_to_aspect_ratio && options.pad_to_aspect_ratio) {
      throw ValueError("set at most one of crop_to_aspect_ratio and pad_to_aspect_ratio");
    }
    Tensor x = given;
    if (options.crop_to_aspect_ratio || options.pad_to_aspect_ratio) {
      x = to_aspect_ratio(x, height, width, options);
    }
    // Rows are cheaper to move than pixels, so the columns change while there are fewest rows.
    if (height < x.dim(1))
      return resize_axis(resize_axis(x, 1, height, options), 2, width, options);
    return resize_axis(resize_axis(x, 2, width, options), 1, height, options);
  };
  return detail::compose("resize", detail::as_floating(images), body, Ints{height, width},
                         Config(options.interpolation), options.antialias,
                         options.crop_to_aspect_ratio, options.pad_to_aspect_ratio,
                         Config(options.fill_value));
}

}  // namespace cornu::image
