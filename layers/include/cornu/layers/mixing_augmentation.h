#pragma once

#include "cornu/layers/augmentation.h"

// The augmentation layers that mix the images of a batch with each other, and their labels alike.

namespace cornu {

/// A batch of images, each of which is made of several others.
struct ImageMixture {
  Tensor images;   ///< With the channels last.
  Tensor sources;  ///< (batch, parts): the images that each is made of.
  Tensor shares;   ///< (batch, parts): how much it has of each of those.
};

namespace detail {

/// Runs `mix` on the images in `inputs` if this is training, and mixes any labels alike.
Tree mix_images(const Tree& inputs, const std::string& data_format, DType dtype, bool training,
                FunctionRef<ImageMixture(const Tensor&)> mix);

}  // namespace detail

/// The base of those layers, whose options have a `seed` and a `data_format`. They take images, or
/// a dictionary of "images" and their one-hot "labels", and give the same.
///
///     Tree mixed = make<MixUp>()(Tree::dict({{"images", x}, {"labels", y}}), {.training = true});
template <typename OptionsType>
class ImageMixing : public LayerWith<OptionsType> {
 protected:
  /// Makes the stream of random numbers.
  ImageMixing(const OptionsType& options, const LayerOptions& common)
      : LayerWith<OptionsType>(options, common), seeds_(this->add_seed_generator(options.seed)) {}

  /// Mixes a batch with its channels last, drawing from `seeds`.
  virtual ImageMixture mix(const Tensor& images, const SeedGenerator& seeds) const = 0;

  /// Mixes in training, and otherwise passes the inputs on.
  Tree call(const Tree& inputs) override {
    return detail::mix_images(inputs, this->options().data_format, this->compute_dtype(),
                              Layer::training(),
                              [this](const Tensor& images) { return mix(images, seeds_); });
  }

 private:
  SeedGenerator seeds_;
};

/// Options of `MixUp`.
struct MixUpOptions {
  double alpha = 0.2;  ///< An image's own share is drawn from Beta(alpha, alpha).
  std::string data_format = "channels_last";  ///< Or "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Blends each image with another.
class MixUp : public ImageMixing<MixUpOptions> {
 public:
  /// Checks the options.
  explicit MixUp(const Options& options = {}, const LayerOptions& common = {});

 private:
  ImageMixture mix(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `CutMix`.
struct CutMixOptions {
  Interval factor = 1;  ///< The range of `MixUp`'s alpha, drawn for each batch; f means 0 to f.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Replaces a rectangle in each image by the same part of another.
class CutMix : public ImageMixing<CutMixOptions> {
 public:
  /// Checks the options.
  explicit CutMix(const Options& options = {}, const LayerOptions& common = {});

 private:
  ImageMixture mix(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `Mosaic`.
struct MosaicOptions {
  Interval offset = {0.25, 0.75};  ///< Where the parts meet, as a share of each side; f is 0 to f.
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Joins each image and three others in a square, and crops that to the size of one.
class Mosaic : public ImageMixing<MosaicOptions> {
 public:
  /// Checks the options.
  explicit Mosaic(const Options& options = {}, const LayerOptions& common = {});

 private:
  ImageMixture mix(const Tensor& images, const SeedGenerator& seeds) const override;
};

}  // namespace cornu
