#include "report/thumbnail.h"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace cornu::cli {
namespace {

constexpr std::int64_t kLongestThumbnailSide = 96;
constexpr std::int64_t kShortestPictureSide = 8;

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      bits |= static_cast<std::uint8_t>(group[i]) << (16 - 8 * i);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? kDigits[(bits >> (18 - 6 * i)) & 63] : '=';
    }
  }
  return text;
}

/// A PNG file of 8-bit grey or RGB `pixels`, in row-major order. Nothing if libpng fails.
std::optional<std::string> encode_png(const std::vector<std::uint8_t>& pixels, std::int64_t height,
                                      std::int64_t width, bool is_grey) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.height = static_cast<png_uint_32>(height);
  image.width = static_cast<png_uint_32>(width);
  image.format = is_grey ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    return std::nullopt;
  }
  return file.substr(0, size);
}

}  // namespace

std::optional<std::string> thumbnail_url(const Tensor& sample) {
  if (sample.rank() != 2 && sample.rank() != 3) return std::nullopt;
  const std::int64_t height = sample.dim(0);
  const std::int64_t width = sample.dim(1);
  const std::int64_t channels = sample.rank() == 3 ? sample.dim(2) : 1;
  if (std::min(height, width) < kShortestPictureSide || (channels != 1 && channels != 3)) {
    return std::nullopt;
  }
  // Models take pixels in many ranges, so the sample's own range is mapped to 0 to 255.
  const std::vector<float> values = sample.to_vector();
  const auto [darkest, brightest] = std::ranges::minmax(values);
  const std::int64_t stride = (std::max(height, width) - 1) / kLongestThumbnailSide + 1;
  std::vector<std::uint8_t> pixels;
  for (std::int64_t y = 0; y < height; y += stride) {
    for (std::int64_t x = 0; x < width; x += stride) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const float value = values[(y * width + x) * channels + channel];
        const float level = (value - darkest) / (brightest - darkest);
        pixels.push_back(std::isfinite(level) ? std::lround(255 * level) : 128);
      }
    }
  }
  const std::optional<std::string> png =
      encode_png(pixels, (height - 1) / stride + 1, (width - 1) / stride + 1, channels == 1);
  return png ? std::optional("data:image/png;base64," + base64(*png)) : std::nullopt;
}

}  // namespace cornu::cli
