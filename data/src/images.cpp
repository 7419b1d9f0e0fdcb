#include "cornu/data/images.h"

#include <algorithm>
#include <utility>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/image.h"
#include "cornu/framework/ops/math.h"
#include "cornu/io/error.h"
#include "image_codecs.h"

namespace cornu {
namespace {

using detail::Picture;

Picture read_picture(const std::string& path, const detail::DecodeOptions& options) {
  return io::rethrow_as<FileError>(
      [&] { return detail::decode_picture(io::Bytes::from_file(path), options); });
}

bool lies_on_its_side(const Picture& picture) { return picture.orientation >= 5; }

Tensor pixels_of(const Picture& picture, int channels) {
  const Shape shape = {picture.height, picture.width, channels};
  if (channels == 3) return Tensor::copy_of(picture.rgb, shape);
  return Tensor::written_by({shape, DType::uint8}, [&](std::span<std::byte> grey) {
    for (std::size_t i = 0; i < grey.size(); ++i) {
      const std::uint8_t* const rgb = &picture.rgb[3 * i];
      grey[i] = static_cast<std::byte>((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
    }
  });
}

Tensor upright(Tensor pixels, const Picture& picture) {
  if (lies_on_its_side(picture)) pixels = swapaxes(pixels, 0, 1);
  const int flips = (picture.orientation - 1) % 4;
  if (flips == 1 || flips == 2) pixels = flip(pixels, 1);
  return flips >= 2 ? flip(pixels, 0) : pixels;
}

}  // namespace

Tensor load_image(const std::string& path, const ImageOptions& options) {
  const auto [height, width, channels] = options;
  if (channels != 1 && channels != 3)
    throw ValueError("expected 1 or 3 `channels`, found ", channels);
  if (height < 0 || width < 0 || (height == 0) != (width == 0)) {
    throw ValueError("expected a positive `height` and `width`, or neither, found ", height,
                     " and ", width);
  }
  // Twice the size leaves the filter enough to work on.
  const Picture picture = read_picture(path, {.shortest_side = 2L * std::max(height, width)});
  Tensor pixels = upright(pixels_of(picture, channels), picture);
  if (height == 0 || pixels.shape() == Shape{height, width, channels}) return pixels;
  const Tensor batch = expand_dims(cast(pixels, DType::float32), 0);
  const Tensor resized = image::resize(batch, height, width, {.antialias = true})[0];
  return cast(clip(round(resized), 0, 255), DType::uint8);
}

ImageOptions describe_image(const std::string& path) {
  Picture picture = read_picture(path, {.header_only = true});
  if (lies_on_its_side(picture)) std::swap(picture.height, picture.width);
  return {static_cast<int>(picture.height), static_cast<int>(picture.width),
          picture.is_grey ? 1 : 3};
}

}  // namespace cornu
