#pragma once

#include "cornu/layers/augmentation.h"

// The augmentation layers that choose among the others. A choice holds for a whole batch.

namespace cornu {

/// The base of those layers, whose options also have a `factor`, a `value_range` and an
/// `interpolation`.
template <typename OptionsType>
class AugmentationPolicy : public ImageAugmentation<OptionsType> {
 protected:
  /// Makes the layers to choose from. Without `all_ops` those that change brightness, saturation,
  /// contrast and sharpness by a factor are left out.
  AugmentationPolicy(const OptionsType& options, const LayerOptions& common, bool all_ops);

  /// Applies `count` random choices in turn. With `may_skip`, doing nothing is a choice too.
  Tensor apply_chain(const Tensor& images, int count, bool may_skip,
                     const SeedGenerator& seeds) const;
};

/// Options of `RandAugment`.
struct RandAugmentOptions {
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  int num_ops = 2;                            ///< How many changes it makes.
  Interval factor = 0.5;                      ///< The strength of each; f means 0 to f.
  std::string interpolation = "bilinear";     ///< Or "nearest".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Applies a few of eleven changes of position and colour, chosen at random.
class RandAugment : public AugmentationPolicy<RandAugmentOptions> {
 public:
  /// Checks the options.
  explicit RandAugment(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

/// Options of `AugMix`.
struct AugMixOptions {
  Interval value_range = {0, 255};  ///< The darkest and the brightest value.
  int num_chains = 3;               ///< How many changed copies it blends.
  int chain_depth = 3;              ///< The most changes in each.
  Interval factor = 0.3;            ///< The strength of each change; f means 0 to f.
  double alpha = 1;                 ///< Of the Dirichlet and beta distributions of the shares.
  bool all_ops = true;  ///< False leaves out brightness, saturation, contrast and sharpness.
  std::string interpolation = "bilinear";     ///< Or "nearest".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Blends the images with several copies, each changed as by `RandAugment`.
class AugMix : public AugmentationPolicy<AugMixOptions> {
 public:
  /// Checks the options.
  explicit AugMix(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor augment(const Tensor& images, const SeedGenerator& seeds) const override;
};

}  // namespace cornu
