#include "cornu/layers/color_augmentation.h"

#include <cmath>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "preprocessing/images.h"
#include "preprocessing/intervals.h"

namespace cornu {

using detail::bounds_of;
using detail::choose_per_image;
using detail::clip_to_range;
using detail::draw_per_image;
using detail::from_range;
using detail::require_within;
using detail::to_range;

CORNU_FIELDS(RandomBrightnessOptions, factor, value_range, seed, data_format)
CORNU_FIELDS(RandomContrastOptions, factor, value_range, seed, data_format)
CORNU_FIELDS(RandomSaturationOptions, factor, value_range, data_format, seed)
CORNU_FIELDS(RandomHueOptions, factor, value_range, data_format, seed)
CORNU_FIELDS(RandomColorJitterOptions, value_range, brightness_factor, contrast_factor,
             saturation_factor, hue_factor, seed, data_format)
CORNU_FIELDS(RandomColorDegenerationOptions, factor, value_range, data_format, seed)
CORNU_FIELDS(RandomGrayscaleOptions, factor, data_format, seed)
CORNU_FIELDS(RandomInvertOptions, factor, value_range, seed, data_format)
CORNU_FIELDS(RandomPosterizationOptions, factor, value_range, data_format, seed)
CORNU_FIELDS(RandomSharpnessOptions, factor, value_range, data_format, seed)
CORNU_FIELDS(SolarizationOptions, addition_factor, threshold_factor, value_range, seed, data_format)
CORNU_FIELDS(AutoContrastOptions, value_range, data_format)

Tensor detail::clip_to_range(const Tensor& images, const Interval& range) {
  return clip(images, *range.low, range.high);
}

Tensor detail::from_range(const Tensor& images, const Interval& range, double top) {
  return (images - *range.low) * (top / (range.high - *range.low));
}

Tensor detail::to_range(const Tensor& images, const Interval& range, double top) {
  return images * ((range.high - *range.low) / top) + *range.low;
}

namespace {

Tensor adjust_brightness(const Tensor& images, const Interval& factor, const Interval& range,
                         const SeedGenerator& seeds) {
  return clip_to_range(
      images + draw_per_image(images, bounds_of(factor), seeds) * (range.high - *range.low), range);
}

Tensor adjust_contrast(const Tensor& images, const Interval& factor, const Interval& range,
                       const SeedGenerator& seeds) {
  const auto [less, more] = bounds_of(factor, 0);
  const Tensor centre = mean(images, {1, 2}, true);
  return clip_to_range(
      (images - centre) * draw_per_image(images, {1 - less, 1 + more}, seeds) + centre, range);
}

Tensor adjust_saturation(const Tensor& images, const Interval& factor, const Interval& range,
                         const SeedGenerator& seeds) {
  const Tensor share = draw_per_image(images, bounds_of(factor), seeds);
  std::vector<Tensor> hsv = split(image::rgb_to_hsv(from_range(images, range, 1)), 3, -1);
  hsv[1] = cast(clip(hsv[1] * share / (1 - share + 1e-7), 0, 1), images.dtype());
  return to_range(image::hsv_to_rgb(concatenate(hsv, -1)), range, 1);
}

Tensor adjust_hue(const Tensor& images, const Interval& factor, const Interval& range,
                  const SeedGenerator& seeds) {
  const Tensor direction = sign(draw_per_image(images, {-1, 1}, seeds));
  const Tensor turn = direction * draw_per_image(images, bounds_of(factor, 0), seeds);
  const Tensor hsv =
      image::rgb_to_hsv(from_range(images, range, 1)) + turn * tensor({0.5, 0.0, 0.0});
  return clip_to_range(to_range(image::hsv_to_rgb(hsv), range, 1), range);
}

}  // namespace

RandomBrightness::RandomBrightness(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, -1, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomBrightness::augment(const Tensor& images, const SeedGenerator& seeds) const {
  return adjust_brightness(images, options().factor, options().value_range, seeds);
}

RandomContrast::RandomContrast(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, 0, INFINITY);
  detail::require_value_range(options.value_range);
}

Tensor RandomContrast::augment(const Tensor& images, const SeedGenerator& seeds) const {
  return adjust_contrast(images, options().factor, options().value_range, seeds);
}

RandomSaturation::RandomSaturation(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, -1, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomSaturation::augment(const Tensor& images, const SeedGenerator& seeds) const {
  return adjust_saturation(images, options().factor, options().value_range, seeds);
}

RandomHue::RandomHue(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, 0, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomHue::augment(const Tensor& images, const SeedGenerator& seeds) const {
  return adjust_hue(images, options().factor, options().value_range, seeds);
}

RandomColorJitter::RandomColorJitter(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("brightness_factor", options.brightness_factor.value_or(0), -1, 1);
  require_within("contrast_factor", options.contrast_factor.value_or(0), 0, 1);
  require_within("saturation_factor", options.saturation_factor.value_or(0), -1, 1);
  require_within("hue_factor", options.hue_factor.value_or(0), 0, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomColorJitter::augment(const Tensor& images, const SeedGenerator& seeds) const {
  Tensor x = images;
  for (const auto& [change, factor] : {std::pair(&adjust_brightness, options().brightness_factor),
                                       std::pair(&adjust_contrast, options().contrast_factor),
                                       std::pair(&adjust_saturation, options().saturation_factor),
                                       std::pair(&adjust_hue, options().hue_factor)}) {
    if (factor) x = change(x, *factor, options().value_range, seeds);
  }
  return x;
}

RandomColorDegeneration::RandomColorDegeneration(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, -1, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomColorDegeneration::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor share = draw_per_image(images, bounds_of(options().factor), seeds);
  return clip_to_range(images + share * (image::rgb_to_grayscale(images) - images),
                       options().value_range);
}

RandomGrayscale::RandomGrayscale(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  detail::require_fraction("factor", options.factor);
}

Tensor RandomGrayscale::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor chosen = choose_per_image(images, {options().factor, options().factor}, seeds);
  return where(chosen, image::rgb_to_grayscale(images), images);
}

RandomInvert::RandomInvert(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, 0, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomInvert::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor chosen = choose_per_image(images, bounds_of(options().factor, 0), seeds);
  return where(chosen, options().value_range.high - images, images);
}

RandomPosterization::RandomPosterization(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, 1, 8);
  detail::require_value_range(options.value_range);
}

Tensor RandomPosterization::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor bits = floor(draw_per_image(images, bounds_of(options().factor, 1), seeds));
  const Tensor step = round(power(2, 8 - bits));
  const Tensor levels = clip(from_range(images, options().value_range, 255), 0, 255);
  return to_range(floor(levels / step) * step, options().value_range, 255);
}

RandomSharpness::RandomSharpness(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, 0, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomSharpness::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor taps = cast(tensor({1, 1, 1, 1, 5, 1, 1, 1, 1}), images.dtype()) / 13;
  const Tensor kernel = broadcast_to(reshape(taps, {3, 3, 1, 1}), {3, 3, images.dim(3), 1});
  const Tensor blurred = depthwise_conv(images, kernel, {.padding = "same"});
  const Tensor share = 1 - 2 * draw_per_image(images, bounds_of(options().factor, 0), seeds);
  return clip_to_range(images + share * (blurred - images), options().value_range);
}

Solarization::Solarization(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("addition_factor", options.addition_factor, 0, 1);
  require_within("threshold_factor", options.threshold_factor, 0, 1);
  detail::require_value_range(options.value_range);
}

Tensor Solarization::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor addition = draw_per_image(images, bounds_of(options().addition_factor, 0), seeds);
  const Tensor threshold = draw_per_image(images, bounds_of(options().threshold_factor, 0), seeds);
  const Tensor x = clip(from_range(images, options().value_range, 1) + addition, 0, 1);
  return to_range(where(x < threshold, x, 1 - x), options().value_range, 1);
}

AutoContrast::AutoContrast(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  detail::require_value_range(options.value_range);
}

Tensor AutoContrast::call(const Tensor& input) {
  return detail::on_images(input, options().data_format, compute_dtype(), [&](const Tensor& x) {
    const Tensor darkest = min(x, {1, 2}, true);
    const Tensor spread = max(x, {1, 2}, true) - darkest;
    return where(spread > 0, to_range(divide_no_nan(x - darkest, spread), options().value_range, 1),
                 x);
  });
}

void detail::add_color_layers(BuiltinLayers& layers) {
  layers.add<RandomBrightness>("RandomBrightness", read_image_layer<RandomBrightness>);
  layers.add<RandomContrast>("RandomContrast", read_image_layer<RandomContrast>);
  layers.add<RandomSaturation>("RandomSaturation", read_image_layer<RandomSaturation>);
  layers.add<RandomHue>("RandomHue", read_image_layer<RandomHue>);
  layers.add<RandomColorJitter>("RandomColorJitter", read_image_layer<RandomColorJitter>);
  layers.add<RandomColorDegeneration>("RandomColorDegeneration",
                                      read_image_layer<RandomColorDegeneration>);
  layers.add<RandomGrayscale>("RandomGrayscale", read_image_layer<RandomGrayscale>);
  layers.add<RandomInvert>("RandomInvert", read_image_layer<RandomInvert>);
  layers.add<RandomPosterization>("RandomPosterization", read_image_layer<RandomPosterization>);
  layers.add<RandomSharpness>("RandomSharpness", read_image_layer<RandomSharpness>);
  layers.add<Solarization>("Solarization", read_image_layer<Solarization>);
  layers.add<AutoContrast>("AutoContrast", read_image_layer<AutoContrast>);
}

}  // namespace cornu
