#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

/// Ops on images of shape (batch, height, width, channels). Integers give float32 results.
namespace cornu::image {

/// Options of `resize`.
struct ResizeOptions {
  /// "bilinear", "nearest", "bicubic", "lanczos3", "lanczos5" or "area".
  std::string interpolation = "bilinear";
  bool antialias = false;             ///< Whether shrinking widens the filter to match.
  bool crop_to_aspect_ratio = false;  ///< Whether to take the largest central part of that shape.
  bool pad_to_aspect_ratio = false;   ///< Whether to add a border to reach that shape.
  double fill_value = 0;              ///< The value of that border.
};

/// The images at another size, as Keras computes them on TensorFlow.
Tensor resize(const Tensor& images, std::int64_t height, std::int64_t width,
              const ResizeOptions& options = {});

/// Options of `affine_transform`.
struct AffineOptions {
  std::string interpolation = "bilinear";  ///< Or "nearest".
  /// What lies beyond the edges: "constant", "nearest", "wrap" or "reflect".
  std::string fill_mode = "constant";
  double fill_value = 0;  ///< The constant.
};

/// Warps each image by its row of `transforms`, (a0, a1, a2, b0, b1, b2, c0, c1). The pixel (x, y)
/// comes from (a0 x + a1 y + a2, b0 x + b1 y + b2) / (c0 x + c1 y + 1). Without the last two
/// columns they are 0.
Tensor affine_transform(const Tensor& images, const Tensor& transforms,
                        const AffineOptions& options = {});

/// The brightness of RGB images, as one channel. One channel stays as it is.
Tensor rgb_to_grayscale(const Tensor& images);
/// Hue from 0 to 1, saturation and value in place of red, green and blue.
Tensor rgb_to_hsv(const Tensor& images);
/// The inverse of `rgb_to_hsv`. Hues repeat beyond 0 and 1.
Tensor hsv_to_rgb(const Tensor& images);

}  // namespace cornu::image
