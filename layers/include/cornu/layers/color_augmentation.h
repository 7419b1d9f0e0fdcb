#pragma once

#include "cornu/layers/augmentation.h"

// The augmentation layers that change colours rather than positions.

namespace cornu {

/// Options of `RandomBrightness`.
struct RandomBrightnessOptions {
  Interval factor = 0;                        ///< As a share of the range; f means -f to f.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Adds a number to each image.
class RandomBrightness : public ImageAugmentation<RandomBrightnessOptions> {
 public:
  /// Checks the options.
  explicit RandomBrightness(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomContrast`.
struct RandomContrastOptions {
  Interval factor = 0;                        ///< {a, b} scales by 1 - a to 1 + b; f means {0, f}.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Scales each channel's distance from its mean.
class RandomContrast : public ImageAugmentation<RandomContrastOptions> {
 public:
  /// Checks the options.
  explicit RandomContrast(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomSaturation`.
struct RandomSaturationOptions {
  Interval factor = {0.5, 0.5};     ///< 0 is grey, 0.5 unchanged, 1 saturated; f means -f to f.
  Interval value_range = {0, 255};  ///< The darkest and the brightest value.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Scales the saturation of each RGB image.
class RandomSaturation : public ImageAugmentation<RandomSaturationOptions> {
 public:
  /// Checks the options.
  explicit RandomSaturation(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomHue`.
struct RandomHueOptions {
  Interval factor = 0;                        ///< In half turns; f means 0 to f.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Rotates the hue of each RGB image, in either direction.
class RandomHue : public ImageAugmentation<RandomHueOptions> {
 public:
  /// Checks the options.
  explicit RandomHue(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomColorJitter`.
struct RandomColorJitterOptions {
  Interval value_range = {0, 255};                 ///< The darkest and the brightest value.
  std::optional<Interval> brightness_factor = {};  ///< As for `RandomBrightness`.
  std::optional<Interval> contrast_factor = {};    ///< As for `RandomContrast`.
  std::optional<Interval> saturation_factor = {};  ///< As for `RandomSaturation`.
  std::optional<Interval> hue_factor = {};         ///< As for `RandomHue`.
  std::optional<std::int64_t> seed = {};           ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";       ///< Or "channels_first".
};

/// `RandomBrightness`, `RandomContrast`, `RandomSaturation` and `RandomHue`, each if it has a
/// factor.
class RandomColorJitter : public ImageAugmentation<RandomColorJitterOptions> {
 public:
  /// Checks the options.
  explicit RandomColorJitter(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomColorDegeneration`.
struct RandomColorDegenerationOptions {
  Interval factor = 0;                        ///< The share of grey; f means -f to f.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Blends each image with its grey version.
class RandomColorDegeneration : public ImageAugmentation<RandomColorDegenerationOptions> {
 public:
  /// Checks the options.
  explicit RandomColorDegeneration(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomGrayscale`.
struct RandomGrayscaleOptions {
  double factor = 0.5;                        ///< The probability.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Makes some images grey, with as many channels as before.
class RandomGrayscale : public ImageAugmentation<RandomGrayscaleOptions> {
 public:
  /// Checks the options.
  explicit RandomGrayscale(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomInvert`.
struct RandomInvertOptions {
  Interval factor = 1;                        ///< The probability; f means 0 to f.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Makes some images their negatives.
class RandomInvert : public ImageAugmentation<RandomInvertOptions> {
 public:
  /// Checks the options.
  explicit RandomInvert(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomPosterization`.
struct RandomPosterizationOptions {
  Interval factor = {8, 8};  ///< {a, b} keeps a to b - 1 bits, {a, a} keeps a; f means {1, f}.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Keeps only the highest bits of each image's 8-bit values.
class RandomPosterization : public ImageAugmentation<RandomPosterizationOptions> {
 public:
  /// Checks the options.
  explicit RandomPosterization(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomSharpness`.
struct RandomSharpnessOptions {
  Interval factor = {0.5, 0.5};     ///< 0 is blurred, 0.5 unchanged, 1 sharpened; f means 0 to f.
  Interval value_range = {0, 255};  ///< The darkest and the brightest value.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Blurs or sharpens each image.
class RandomSharpness : public ImageAugmentation<RandomSharpnessOptions> {
 public:
  /// Checks the options.
  explicit RandomSharpness(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `Solarization`.
struct SolarizationOptions {
  Interval addition_factor = 0;               ///< As a share of the range; f means 0 to f.
  Interval threshold_factor = 0;              ///< Likewise.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Brightens each image, then inverts the values above a threshold.
class Solarization : public ImageAugmentation<SolarizationOptions> {
 public:
  /// Checks the options.
  explicit Solarization(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `AutoContrast`.
struct AutoContrastOptions {
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Stretches each channel of each image over the whole range, outside training too.
class AutoContrast : public LayerWith<AutoContrastOptions> {
 public:
  /// Checks the options.
  explicit AutoContrast(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

}  // namespace cornu
