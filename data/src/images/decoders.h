#pragma once

#include <cstdint>
#include <vector>

#include "cornu/data/images.h"
#include "cornu/io/bytes.h"

namespace cornu::detail {

/// A decoded picture, before its EXIF orientation is applied.
struct DecodedImage {
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool is_grey = false;
  int orientation = 1;  ///< EXIF's, from 1 to 8.
  /// Whether each value has two bytes, the low one first.
  bool has_16_bits = false;
  std::vector<std::uint8_t> pixels = {};  ///< With the channels that were asked for.
};

/// Options of `decode_image`.
struct DecodeOptions {
  bool header_only = false;
  int channels = 3;
  ImageRecipe recipe = ImageRecipe::viewer;
  /// If not 0, the decoder may shrink the picture as long as both sides stay this long.
  std::int64_t shortest_side = 0;
};

/// Decodes PNG or JPEG, whatever the file's name says. Throws `io::Error`.
DecodedImage decode_image(const io::Bytes& file, const DecodeOptions& options);

}  // namespace cornu::detail
