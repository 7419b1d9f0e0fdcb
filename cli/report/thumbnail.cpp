#include "report/thumbnail.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace cornu::cli {
namespace {

constexpr std::int64_t kLongestSide = 96;
constexpr std::int64_t kShortestSide = 8;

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

/// The head of a BMP file whose 32-bit pixels follow from the top row down.
std::string bitmap_header(std::int64_t height, std::int64_t width) {
  constexpr std::int64_t kHeaderBytes = 54;
  constexpr std::int64_t kInfoBytes = 40;
  constexpr std::int64_t kOnePlaneOf32Bits = 1 | (32 << 16);
  std::string bytes = "BM";
  for (const std::int64_t field : {kHeaderBytes + 4 * height * width, std::int64_t{0}, kHeaderBytes,
                                   kInfoBytes, width, -height, kOnePlaneOf32Bits}) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(field >> shift);
  }
  bytes.resize(kHeaderBytes);
  return bytes;
}

}  // namespace

std::optional<std::string> thumbnail_url(const Tensor& sample) {
  if (sample.rank() != 2 && sample.rank() != 3) return std::nullopt;
  const std::int64_t height = sample.dim(0);
  const std::int64_t width = sample.dim(1);
  const std::int64_t channels = sample.rank() == 3 ? sample.dim(2) : 1;
  if (std::min(height, width) < kShortestSide || (channels != 1 && channels != 3)) {
    return std::nullopt;
  }
  // Models take pixels in many ranges, so the picture is stretched over its own.
  const std::vector<float> values = sample.to_vector();
  const auto [darkest, brightest] = std::ranges::minmax(values);
  const std::int64_t stride = (std::max(height, width) - 1) / kLongestSide + 1;
  std::string bitmap = bitmap_header((height - 1) / stride + 1, (width - 1) / stride + 1);
  for (std::int64_t y = 0; y < height; y += stride) {
    for (std::int64_t x = 0; x < width; x += stride) {
      for (const std::int64_t channel : {2, 1, 0}) {
        const float value = values[(y * width + x) * channels + channel % channels];
        const float share = (value - darkest) / (brightest - darkest);
        bitmap += static_cast<char>(std::isfinite(share) ? std::lround(255 * share) : 128);
      }
      bitmap += '\xff';
    }
  }
  return "data:image/bmp;base64," + base64(bitmap);
}

}  // namespace cornu::cli
