#pragma once

#include "cornu/layers/augmentation.h"

// The augmentation layers that distort or blur images, as a lens might.

namespace cornu {

/// Options of `RandomPerspective`.
struct RandomPerspectiveOptions {
  Interval factor = 1;  ///< The probability; f means 0 to f.
  double scale = 1;     ///< A corner's coordinates change by up to half this share of themselves.
  std::string interpolation = "bilinear";     ///< Or "nearest".
  double fill_value = 0;                      ///< The constant beyond the edges.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Shows some images from another point of view.
class RandomPerspective : public ImageAugmentation<RandomPerspectiveOptions> {
 public:
  /// Checks the options.
  explicit RandomPerspective(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomElasticTransform`.
struct RandomElasticTransformOptions {
  Interval factor = 1;                     ///< The probability; f means 0 to f.
  Interval scale = 1;                      ///< The strength, drawn for each batch; f means 0 to f.
  std::string interpolation = "bilinear";  ///< Or "nearest".
  std::string fill_mode = "reflect";       ///< Or "constant", "wrap", "nearest" or "mirror".
  double fill_value = 0;                   ///< The constant beyond the edges.
  Interval value_range = {0, 255};         ///< The darkest and the brightest value.
  std::optional<std::int64_t> seed = {};   ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Displaces the pixels of some images by smooth noise.
class RandomElasticTransform : public ImageAugmentation<RandomElasticTransformOptions> {
 public:
  /// Checks the options.
  explicit RandomElasticTransform(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomGaussianBlur`.
struct RandomGaussianBlurOptions {
  Interval factor = 1;   ///< The probability; f means 0 to f.
  Ints kernel_size = 3;  ///< One odd number, or one for the height and one for the width.
  Interval sigma = 1;    ///< In pixels, drawn for each batch and axis; f means 0 to f.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Blurs some images.
class RandomGaussianBlur : public ImageAugmentation<RandomGaussianBlurOptions> {
 public:
  /// Checks the options.
  explicit RandomGaussianBlur(const Options& options = {}, const LayerOptions& common = {});

  Config get_config() const override;

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

}  // namespace cornu
