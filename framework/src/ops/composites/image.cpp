#include "cornu/framework/ops/image.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/ops.h"
#include "ops/composites/composite.h"

namespace cornu::image {
namespace {

Tensor floating(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, DType::float32); }

void require_images(const Tensor& images) {
  if (images.rank() == 4 && images.dim(1) > 0 && images.dim(2) > 0) return;
  throw ShapeError("expected images of shape (batch, height, width, channels), found ",
                   images.shape());
}

/// The three channels, each keeping its axis.
std::vector<Tensor> three_channels(const Tensor& images) {
  if (images.dim(-1) != 3) throw ShapeError("expected 3 channels, found shape ", images.shape());
  return split(floating(images), 3, -1);
}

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

/// Maps a coordinate into [0, size - 1]. The mode "constant" leaves it as it is.
Tensor apply_fill_mode(const Tensor& coordinate, std::int64_t size, const std::string& fill_mode) {
  if (fill_mode == "constant") return coordinate;
  if (fill_mode == "nearest") return clip(coordinate, 0, size - 1);
  if (fill_mode == "wrap") return clip(mod(coordinate + 0.5, size) - 0.5, 0, size - 1);
  if (fill_mode != "reflect") {
    detail::throw_unknown("fill_mode", fill_mode, {"constant", "nearest", "wrap", "reflect"});
  }
  return clip(size - 0.5 - abs(mod(coordinate + 0.5, 2 * size) - size), 0, size - 1);
}

Tensor warp(const Tensor& images, const Tensor& transforms, const AffineOptions& options) {
  require_images(images);
  const std::int64_t batch = images.dim(0);
  const std::int64_t height = images.dim(1);
  const std::int64_t width = images.dim(2);
  if (transforms.rank() != 2 || (transforms.dim(0) != batch && transforms.dim(0) != 1) ||
      (transforms.dim(1) != 6 && transforms.dim(1) != 8)) {
    throw ShapeError("expected transforms of shape (", batch, ", 8), found ", transforms.shape());
  }
  const DType exact = promote(images.dtype(), DType::float32);
  const std::vector<Tensor> t =
      unstack(reshape(cast(transforms, exact), {transforms.dim(0), 1, 1, transforms.dim(1)}), -1);
  const Tensor columns = arange(width, exact);
  const Tensor rows = expand_dims(arange(height, exact), 1);
  const auto source = [&](int first, std::int64_t size) {
    Tensor coordinate = t[first] * columns + (t[first + 1] * rows + t[first + 2]);
    if (t.size() == 8) coordinate /= t[6] * columns + t[7] * rows + 1;
    return apply_fill_mode(coordinate, size, options.fill_mode);
  };
  const Tensor x = source(0, width);
  const Tensor y = source(3, height);

  const Tensor pixels = reshape(images, {batch * height * width, images.dim(3)});
  const Tensor first_pixels = reshape(arange(batch) * (height * width), {batch, 1, 1});
  const auto at = [&](const Tensor& row, const Tensor& column) {
    const Tensor near_row = clip(cast(row, DType::int32), 0, height - 1);
    const Tensor near_column = clip(cast(column, DType::int32), 0, width - 1);
    Tensor values = gather(pixels, first_pixels + near_row * width + near_column);
    if (options.fill_mode != "constant") return values;
    const Tensor inside = logical_and(equal(row, near_row), equal(column, near_column));
    return where(expand_dims(inside, -1), values, options.fill_value);
  };
  if (options.interpolation == "nearest") return at(floor(y + 0.5), floor(x + 0.5));
  if (options.interpolation != "bilinear") {
    detail::throw_unknown("interpolation", options.interpolation, {"bilinear", "nearest"});
  }
  const auto between = [&](const Tensor& low, const Tensor& high, const Tensor& share) {
    return low + (high - low) * cast(expand_dims(share, -1), images.dtype());
  };
  const Tensor left = floor(x);
  const Tensor top = floor(y);
  const auto in_row = [&](const Tensor& row) {
    return between(at(row, left), at(row, left + 1), x - left);
  };
  return between(in_row(top), in_row(top + 1), y - top);
}

}  // namespace

Tensor resize(const Tensor& images, std::int64_t height, std::int64_t width,
              const ResizeOptions& options) {
  return detail::compose("resize", images, [=](const Tensor& given) {
    require_images(given);
    // Beyond this, float32 positions no longer tell pixels apart.
    constexpr std::int64_t kLargest = 1 << 23;
    if (std::min(height, width) < 1 || std::max(height, width) > kLargest) {
      throw ValueError("expected sizes from 1 to ", kLargest, ", found ", Ints{height, width});
    }
    if (options.crop_to_aspect_ratio && options.pad_to_aspect_ratio) {
      throw ValueError("set at most one of crop_to_aspect_ratio and pad_to_aspect_ratio");
    }
    Tensor x = floating(given);
    if (options.crop_to_aspect_ratio || options.pad_to_aspect_ratio) {
      x = to_aspect_ratio(x, height, width, options);
    }
    // Rows are cheaper to move than pixels, so the columns change while there are fewest rows.
    if (height < x.dim(1))
      return resize_axis(resize_axis(x, 1, height, options), 2, width, options);
    return resize_axis(resize_axis(x, 2, width, options), 1, height, options);
  });
}

Tensor affine_transform(const Tensor& images, const Tensor& transforms,
                        const AffineOptions& options) {
  return detail::compose_all(
      "affine_transform", detail::Tensors{images, transforms},
      [=](detail::Inputs in) { return warp(floating(in[0]), in[1], options); });
}

Tensor rgb_to_grayscale(const Tensor& images) {
  if (images.dim(-1) == 1) return floating(images);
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
