#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

namespace cornu {

/// A way to decode and resize pictures. A model needs the one that it was trained with.
enum class ImageRecipe : std::uint8_t {
  /// As a viewer shows them: oriented as their EXIF tag says, on white where they are transparent,
  /// and resized with antialiasing. Gives uint8.
  viewer,
  /// As `keras.utils.image_dataset_from_directory`: never rotated, without their transparency, and
  /// resized bilinearly without antialiasing or rounding. Gives float32.
  keras,
  /// As `keras.utils.load_img`: never rotated, without their transparency, and resized by taking
  /// the nearest pixel. Gives float32.
  load_img,
};

/// Options of `load_image`.
struct ImageOptions {
  int height = 0;    ///< With `width`, the size to stretch to. By default the picture's own.
  int width = 0;     ///< With `height`.
  int channels = 3;  ///< 1 for grey or 3 for RGB.
  ImageRecipe recipe = ImageRecipe::viewer;  ///< For a model that Keras trained, choose `keras`.
};

/// Reads a PNG or JPEG file as values from 0 to 255, of shape (height, width, channels). Throws
/// `FileError`.
Tensor load_image(const std::string& path, const ImageOptions& options = {});

/// The options under which `load_image` loses nothing of a picture, told from its header.
ImageOptions describe_image(const std::string& path);

}  // namespace cornu
