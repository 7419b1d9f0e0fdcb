#pragma once

#include <string>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Options of `load_image`.
struct ImageOptions {
  int height = 0;    ///< With `width`, the size to stretch to. By default the picture's own.
  int width = 0;     ///< With `height`.
  int channels = 3;  ///< 1 for grey or 3 for RGB.
};

/// Reads a PNG or JPEG file as uint8 of shape (height, width, channels), as a viewer shows it:
/// turned as its EXIF tag says, and on white where it is transparent. Throws `FileError`.
Tensor load_image(const std::string& path, const ImageOptions& options = {});

/// The options under which `load_image` loses nothing of a picture, told from its header.
ImageOptions describe_image(const std::string& path);

}  // namespace cornu
