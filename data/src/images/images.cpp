#include "cornu/data/images.h"

#include <algorithm>
#include <utility>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/image.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/io/error.h"
#include "images/decoders.h"

namespace cornu {
namespace {

using detail::DecodedImage;

DecodedImage read_image(const std::string& path, const detail::DecodeOptions& options) {
  return io::rethrow_as<FileError>(
      [&] { return detail::decode_image(io::Bytes::from_file(path), options); });
}

bool is_transposed(const DecodedImage& image) { return image.orientation >= 5; }

Tensor pixels_of(const DecodedImage& image, int channels) {
  const Shape shape = {image.height, image.width, channels};
  if (!image.has_16_bits) return Tensor::copy_of(image.pixels, shape);
  // Pillow keeps the 16 bits of a grey picture, and clips them when it makes RGB.
  const Tensor bytes = cast(Tensor::copy_of(image.pixels, shape + Shape{2}), DType::float32);
  const Tensor values = sum(bytes * tensor({1.0, 256.0}), -1);
  return channels == 1 ? values : minimum(values, 255);
}

Tensor apply_orientation(Tensor pixels, const DecodedImage& image) {
  if (is_transposed(image)) pixels = swapaxes(pixels, 0, 1);
  const int flips = (image.orientation - 1) % 4;
  if (flips == 1 || flips == 2) pixels = flip(pixels, 1);
  return flips >= 2 ? flip(pixels, 0) : pixels;
}

Tensor bilinear(const Tensor& pixels, int height, int width, bool antialias) {
  const Tensor batch = expand_dims(cast(pixels, DType::float32), 0);
  return image::resize(batch, height, width, {.antialias = antialias})[0];
}

/// Pillow adds up its steps, so at a tie it can take another pixel than `image::resize` does.
Tensor nearest(const Tensor& pixels, int axis, int size, bool adds_steps) {
  const double step = static_cast<double>(pixels.dim(axis)) / size;
  std::vector<std::int64_t> chosen;
  double position = step / 2;
  for (int i = 1; i <= size; ++i) {
    chosen.push_back(static_cast<std::int64_t>(position));
    position = adds_steps ? position + step : (i + 0.5) * step;
  }
  return gather(pixels, Tensor::copy_of(chosen, {size}), axis);
}

Tensor as_in_a_viewer(const std::string& path, const ImageOptions& options) {
  const auto [height, width, channels, recipe] = options;
  // Twice the size leaves the filter enough to work on.
  const DecodedImage image =
      read_image(path, {.channels = channels, .shortest_side = 2L * std::max(height, width)});
  Tensor pixels = apply_orientation(pixels_of(image, channels), image);
  if (height == 0 || pixels.shape() == Shape{height, width, channels}) return pixels;
  const Tensor resized = bilinear(pixels, height, width, /*antialias=*/true);
  return cast(clip(round(resized), 0, 255), DType::uint8);
}

Tensor as_in_keras(const std::string& path, const ImageOptions& options) {
  const auto [height, width, channels, recipe] = options;
  const DecodedImage image = read_image(path, {.channels = channels, .recipe = recipe});
  Tensor pixels = pixels_of(image, channels);
  if (height > 0 && recipe == ImageRecipe::keras) {
    pixels = bilinear(pixels, height, width, /*antialias=*/false);
  } else if (height > 0) {
    const bool adds_steps = !image.has_16_bits || channels == 3;
    pixels = nearest(nearest(pixels, 0, height, adds_steps), 1, width, adds_steps);
  }
  return cast(pixels, DType::float32);
}

}  // namespace

Tensor load_image(const std::string& path, const ImageOptions& options) {
  const auto [height, width, channels, recipe] = options;
  if (channels != 1 && channels != 3)
    throw ValueError("expected 1 or 3 `channels`, found ", channels);
  if (height < 0 || width < 0 || (height == 0) != (width == 0)) {
    throw ValueError("expected a positive `height` and `width`, or neither, found ", height,
                     " and ", width);
  }
  return recipe == ImageRecipe::viewer ? as_in_a_viewer(path, options) : as_in_keras(path, options);
}

ImageOptions describe_image(const std::string& path) {
  DecodedImage image = read_image(path, {.header_only = true});
  if (is_transposed(image)) std::swap(image.height, image.width);
  return {static_cast<int>(image.height), static_cast<int>(image.width), image.is_grey ? 1 : 3};
}

}  // namespace cornu
