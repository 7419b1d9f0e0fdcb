#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/ops/nn.h"
#include "cornu/framework/random.h"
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
  /// What lies beyond the edges: "constant", "nearest", "wrap", "reflect" or "mirror".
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

/// Warps each image so that its four `start_points` move to the `end_points`. Both are (batch, 4,
/// 2), with x before y; a batch of 1 serves all images.
Tensor perspective_transform(const Tensor& images, const Tensor& start_points,
                             const Tensor& end_points, const AffineOptions& options = {});

/// The (batch, 8) transforms for `affine_transform` that do the same.
Tensor homography(const Tensor& start_points, const Tensor& end_points);

/// Takes each pixel from a distance away. `offsets` is (batch, height, width, 2), with y before x.
Tensor displace(const Tensor& images, const Tensor& offsets, const AffineOptions& options = {});

/// Options of `elastic_transform`.
struct ElasticOptions {
  double alpha = 20;  ///< Scales the displacement.
  double sigma = 5;   ///< The deviation of the noise, and of the blur that smooths it.
  AffineOptions sampling = {.fill_mode = "reflect"};  ///< How pixels are read.
};

/// Displaces the pixels by smoothed noise.
Tensor elastic_transform(const Tensor& images, const ElasticOptions& options = {},
                         const Seed& seed = {});

/// The values of `x`, of any rank, at real `coordinates`. The first axis of those has an entry for
/// each axis of `x`, and the others are the result's. "bilinear" is linear along each axis.
Tensor map_coordinates(const Tensor& x, const Tensor& coordinates,
                       const AffineOptions& options = {});

/// Options of `scale_and_translate`.
struct ScaleOptions {
  std::string method = "linear";  ///< Or "cubic", "lanczos3" or "lanczos5".
  bool antialias = true;          ///< Whether shrinking widens the filter to match.
};

/// Resamples `x`, of any rank, so that position p along `axes[i]` moves to p * `scale[i]` +
/// `translation[i]`. Those axes get their sizes from `output_shape`. What lies outside `x` is 0.
Tensor scale_and_translate(const Tensor& x, const Shape& output_shape, const Tensor& scale,
                           const Tensor& translation, const Ints& axes,
                           const ScaleOptions& options = {});

/// Blurs with zeros beyond the edges. `kernel_size` and `sigma` are one number, or one for the
/// height and one for the width.
Tensor gaussian_blur(const Tensor& images, const Ints& kernel_size = 3, const Operand& sigma = 1.0);

/// The vertical and the horizontal Sobel derivative, along a new last axis. Edges are reflected.
Tensor sobel_edges(const Tensor& images);

/// Options of `ssim`.
struct SsimOptions {
  double max_val = 1;         ///< The range of the pixels' values.
  int filter_size = 11;       ///< The side of the Gaussian window.
  double filter_sigma = 1.5;  ///< Its deviation.
  double k1 = 0.01;           ///< Times `max_val`, steadies the comparison of the means.
  double k2 = 0.03;           ///< Likewise for the variances.
};

/// The structural similarity of each pair of images, at most 1.
Tensor ssim(const Tensor& images1, const Tensor& images2, const SsimOptions& options = {});

/// The peak signal-to-noise ratio in decibels, over all elements of two tensors of one shape.
Tensor psnr(const Tensor& x1, const Tensor& x2, const Operand& max_val);

}  // namespace cornu::image
