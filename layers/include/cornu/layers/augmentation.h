#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cornu/framework/numbers.h"
#include "cornu/layers/layer.h"

// Layers that change images at random in training, and pass them on otherwise. They take a batch
// or one image, and draw for each image on its own.

namespace cornu {

/// An option that is two numbers, `{-0.1, 0.3}`, or one number as a shorthand for two.
struct Interval {
  /// One number. Each option's comment says which range it means.
  Interval(double number = 0) : high(number) {}
  /// Two numbers, in any order.
  Interval(double a, double b) : low(a < b ? a : b), high(a < b ? b : a) {}

  std::optional<double> low;  ///< The smaller of two.
  double high;                ///< The larger of two, or the only one.
};

namespace detail {

/// Runs `augment` on `input` as a batch of `dtype` with its channels last, if this is training.
Tensor augment_images(const Tensor& input, const std::string& data_format, DType dtype,
                      bool training, FunctionRef<Tensor(const Tensor&)> augment);

}  // namespace detail

/// The base of the augmentation layers, whose options have a `seed` and a `data_format`.
template <typename OptionsType>
class ImageAugmentation : public LayerWith<OptionsType> {
 protected:
  /// Makes the stream of random numbers.
  ImageAugmentation(const OptionsType& options, const LayerOptions& common)
      : LayerWith<OptionsType>(options, common), seeds_(this->add_seed_generator(options.seed)) {}

  /// Changes a batch with its channels last, drawing from `seeds`.
  virtual Tensor augment(const Tensor& images, const SeedGenerator& seeds) const = 0;

  /// Augments in training, and otherwise passes the images on.
  Tensor call(const Tensor& input) override {
    return detail::augment_images(input, this->options().data_format, this->compute_dtype(),
                                  Layer::training(),
                                  [this](const Tensor& images) { return augment(images, seeds_); });
  }

 private:
  SeedGenerator seeds_;
};

/// Options of `RandomFlip`.
struct RandomFlipOptions {
  std::string mode = "horizontal_and_vertical";  ///< Or "horizontal" or "vertical".
  std::optional<std::int64_t> seed = {};         ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";     ///< Or "channels_first".
};

/// Mirrors each image with the probability 1/2, on each of the chosen axes.
class RandomFlip : public ImageAugmentation<RandomFlipOptions> {
 public:
  /// Checks the options.
  explicit RandomFlip(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomRotation`.
struct RandomRotationOptions {
  Interval factor = 0;                     ///< In whole turns, counter-clockwise; f means -f to f.
  std::string fill_mode = "reflect";       ///< Or "constant", "wrap" or "nearest".
  std::string interpolation = "bilinear";  ///< Or "nearest".
  std::optional<std::int64_t> seed = {};   ///< Fixes the sequence of draws.
  double fill_value = 0;                   ///< The constant beyond the edges.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Rotates each image about its centre.
class RandomRotation : public ImageAugmentation<RandomRotationOptions> {
 public:
  /// Checks the options.
  explicit RandomRotation(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomTranslation`.
struct RandomTranslationOptions {
  Interval height_factor = 0;              ///< Downward, as a share of the height; f means -f to f.
  Interval width_factor = 0;               ///< Likewise to the right.
  std::string fill_mode = "reflect";       ///< Or "constant", "wrap" or "nearest".
  std::string interpolation = "bilinear";  ///< Or "nearest".
  std::optional<std::int64_t> seed = {};   ///< Fixes the sequence of draws.
  double fill_value = 0;                   ///< The constant beyond the edges.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Shifts each image.
class RandomTranslation : public ImageAugmentation<RandomTranslationOptions> {
 public:
  /// Checks the options.
  explicit RandomTranslation(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomZoom`.
struct RandomZoomOptions {
  Interval height_factor = 0;                 ///< Positive zooms out; f means -f to f.
  std::optional<Interval> width_factor = {};  ///< Likewise; by default the same draw.
  std::string fill_mode = "reflect";          ///< Or "constant", "wrap" or "nearest".
  std::string interpolation = "bilinear";     ///< Or "nearest".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  double fill_value = 0;                      ///< The constant beyond the edges.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Zooms each image in or out, by a share of its size.
class RandomZoom : public ImageAugmentation<RandomZoomOptions> {
 public:
  /// Checks the options.
  explicit RandomZoom(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomShear`.
struct RandomShearOptions {
  Interval x_factor = 0;                   ///< The shift of x for each step in y; f means -f to f.
  Interval y_factor = 0;                   ///< The shift of y for each step in x.
  std::string interpolation = "bilinear";  ///< Or "nearest".
  std::string fill_mode = "reflect";       ///< Or "constant", "wrap" or "nearest".
  double fill_value = 0;                   ///< The constant beyond the edges.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Slants each image, in either direction.
class RandomShear : public ImageAugmentation<RandomShearOptions> {
 public:
  /// Checks the options.
  explicit RandomShear(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomCrop`.
struct RandomCropOptions {
  int height = 0;                             ///< Required.
  int width = 0;                              ///< Required.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
  /// If false, images keep their size outside training, as in Keras 3.8 to 3.16.
  bool resize_at_inference = true;
};

/// Takes the same random window from each image of a batch. Outside training, and from an image
/// that is too small, it takes the largest central part of the window's proportions and resizes it.
class RandomCrop : public ImageAugmentation<RandomCropOptions> {
 public:
  /// Checks the options.
  explicit RandomCrop(const Options& options = {}, const LayerOptions& common = {});

  /// The shape in training.
  Shape compute_output_shape(const Shape& input) override;

  Config get_config() const override;

 private:
  Tensor call(const Tensor& input) override;
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `RandomErasing`.
struct RandomErasingOptions {
  Interval factor = 1;                        ///< The probability; f means 0 to f.
  Interval scale = {0.02, 0.33};              ///< The rectangle's share of the area.
  std::optional<Numbers> fill_value = {};     ///< One value or one for each channel; else noise.
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Overwrites a rectangle in some images.
class RandomErasing : public ImageAugmentation<RandomErasingOptions> {
 public:
  /// Checks the options.
  explicit RandomErasing(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

}  // namespace cornu
