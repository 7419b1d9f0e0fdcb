#include <algorithm>
#include <cmath>
#include <span>

#include "core/checks.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/color_augmentation.h"
#include "cornu/layers/equalization.h"
#include "cornu/layers/policy_augmentation.h"
#include "preprocessing/images.h"
#include "preprocessing/intervals.h"

namespace cornu {

CORNU_FIELDS(RandAugmentOptions, value_range, num_ops, factor, interpolation, seed, data_format)
CORNU_FIELDS(AugMixOptions, value_range, num_chains, chain_depth, factor, alpha, all_ops,
             interpolation, seed, data_format)

namespace {

/// Far more than either paper tries. It bounds the work that a config can ask for.
constexpr int kMaxChanges = 100;

/// Runs only the one of `layers` that `choice` picks, and none if it is beyond them.
Tensor apply_choice(const Tensor& images, const Tensor& choice,
                    std::span<const Ref<Layer>> layers) {
  if (layers.empty()) return images;
  return cond(
      equal(choice, std::ssize(layers) - 1), [&] { return layers.back()(images); },
      [&] { return apply_choice(images, choice, layers.first(layers.size() - 1)); });
}

}  // namespace

template <typename OptionsType>
AugmentationPolicy<OptionsType>::AugmentationPolicy(const OptionsType& options,
                                                    const LayerOptions& common, bool all_ops)
    : ImageAugmentation<OptionsType>(options, common) {
  detail::require_within("factor", options.factor, 0, 1);
  const auto [weakest, strongest] = detail::bounds_of(options.factor, 0);
  const Interval factor(weakest, strongest);
  const Interval bits = std::max(std::floor(8 * strongest), 1.0);
  // Completes a layer's options with those that it shares with this one.
  const auto shared = [&](auto own) {
    if constexpr (requires { own.value_range; }) own.value_range = options.value_range;
    if constexpr (requires { own.interpolation; }) own.interpolation = options.interpolation;
    if constexpr (requires { own.seed; }) own.seed = options.seed;
    return own;
  };
  Layer::add<RandomShear>("random_shear", shared(RandomShearOptions{factor, factor}));
  Layer::add<RandomTranslation>("random_translation",
                                shared(RandomTranslationOptions{factor, factor}));
  Layer::add<RandomRotation>("random_rotation", shared(RandomRotationOptions{factor}));
  Layer::add<RandomPosterization>("random_posterization", shared(RandomPosterizationOptions{bits}));
  Layer::add<Solarization>("solarization", shared(SolarizationOptions{factor, factor}));
  Layer::add<AutoContrast>("auto_contrast", shared(AutoContrastOptions{}));
  Layer::add<Equalization>("equalization", shared(EqualizationOptions{}));
  if (!all_ops) return;
  Layer::add<RandomBrightness>("random_brightness", shared(RandomBrightnessOptions{factor}));
  Layer::add<RandomColorDegeneration>("random_color_degeneration",
                                      shared(RandomColorDegenerationOptions{factor}));
  Layer::add<RandomContrast>("random_contrast", shared(RandomContrastOptions{factor}));
  Layer::add<RandomSharpness>("random_sharpness", shared(RandomSharpnessOptions{factor}));
}

template <typename OptionsType>
Tensor AugmentationPolicy<OptionsType>::apply_chain(const Tensor& images, int count, bool may_skip,
                                                    const SeedGenerator& seeds) const {
  const std::vector<Ref<Layer>> offered = this->layers();
  const std::int64_t choices = std::ssize(offered) + (may_skip ? 1 : 0);
  const auto step = [&](const Tensor& x, const Tensor& choice) {
    return ScanResult{apply_choice(x, choice, offered)};
  };
  return scan(step, images, random::randint({count}, 0, choices, DType::int32, seeds)).carry;
}

template class AugmentationPolicy<RandAugmentOptions>;
template class AugmentationPolicy<AugMixOptions>;

RandAugment::RandAugment(const Options& options, const LayerOptions& common)
    : AugmentationPolicy(options, common, /*all_ops=*/true) {
  detail::require_between("num_ops", options.num_ops, 0, kMaxChanges);
}

Tensor RandAugment::augment(const Tensor& images, const SeedGenerator& seeds) const {
  return apply_chain(images, options().num_ops, /*may_skip=*/false, seeds);
}

AugMix::AugMix(const Options& options, const LayerOptions& common)
    : AugmentationPolicy(options, common, options.all_ops) {
  detail::require_between("num_chains", options.num_chains, 1, kMaxChanges);
  detail::require_between("chain_depth", options.chain_depth, 0, kMaxChanges);
  detail::require_positive("alpha", options.alpha);
}

Tensor AugMix::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Options& o = options();
  const DType wide = promote(images.dtype(), DType::float32);
  const Tensor weights = random::gamma({o.num_chains}, o.alpha, DType::float64, seeds);
  const Tensor own_share = random::beta({}, o.alpha, o.alpha, wide, seeds);
  const auto add_chain = [&](const Tensor& total, const Tensor& share) {
    return ScanResult{total + share * apply_chain(images, o.chain_depth, /*may_skip=*/true, seeds)};
  };
  const Tensor shares = cast(weights / sum(weights), wide) * (1 - own_share);
  return detail::clip_to_range(scan(add_chain, own_share * images, shares).carry, o.value_range);
}

void detail::add_policy_layers(BuiltinLayers& layers) {
  layers.add<RandAugment>("RandAugment", read_image_layer<RandAugment>);
  layers.add<AugMix>("AugMix", read_image_layer<AugMix>);
}

}  // namespace cornu
