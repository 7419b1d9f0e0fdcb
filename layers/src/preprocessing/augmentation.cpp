#include "cornu/layers/augmentation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "preprocessing/images.h"
#include "preprocessing/intervals.h"

namespace cornu {

using detail::bounds_of;
using detail::choose_per_image;
using detail::draw_per_image;
using detail::require_within;

Config to_config(const Interval& interval) {
  // Some of Keras's layers need whole numbers to be integers.
  const auto number = [](double x) {
    return std::abs(x) < 1e9 && x == std::trunc(x) ? Config(static_cast<int>(x)) : Config(x);
  };
  if (!interval.low) return number(interval.high);
  return Config::list({number(*interval.low), number(interval.high)});
}

void from_config(const Config& config, Interval& interval) {
  if (config.is_dict()) return from_config(config["config"]["value"], interval);
  if (config.is_number()) {
    interval = config.real();
  } else if (config.items().size() == 2) {
    interval = {config.items()[0].real(), config.items()[1].real()};
  } else {
    throw ValueError("expected one or two numbers, found ", config);
  }
}

CORNU_FIELDS(RandomFlipOptions, mode, seed, data_format)
CORNU_FIELDS(RandomRotationOptions, factor, fill_mode, interpolation, seed, fill_value, data_format)
CORNU_FIELDS(RandomTranslationOptions, height_factor, width_factor, fill_mode, interpolation, seed,
             fill_value, data_format)
CORNU_FIELDS(RandomZoomOptions, height_factor, width_factor, fill_mode, interpolation, seed,
             fill_value, data_format)
CORNU_FIELDS(RandomShearOptions, x_factor, y_factor, interpolation, fill_mode, fill_value,
             data_format, seed)
CORNU_FIELDS(RandomCropOptions, height, width, seed, data_format, resize_at_inference)
CORNU_FIELDS(RandomErasingOptions, factor, scale, fill_value, value_range, seed, data_format)

detail::Bounds detail::bounds_of(const Interval& interval, double least) {
  if (interval.low) return {*interval.low, interval.high};
  return {std::max(-std::abs(interval.high), least), std::abs(interval.high)};
}

void detail::require_within(std::string_view option, const Interval& interval, double least,
                            double most) {
  if (interval.low.value_or(interval.high) >= least && interval.high <= most) return;
  throw ValueError("expected `", option, "` from ", least, " to ", most, ", found ",
                   to_config(interval));
}

void detail::require_value_range(const Interval& range) {
  if (range.low.value_or(range.high) < range.high) return;
  throw ValueError("expected `value_range` to be two different numbers, found ", to_config(range));
}

Tensor detail::draw(const Shape& shape, Bounds bounds, const SeedGenerator& seeds, DType dtype) {
  return bounds.low + (bounds.high - bounds.low) * random::uniform(shape, 0, 1, dtype, seeds);
}

Tensor detail::draw_per_image(const Tensor& images, Bounds bounds, const SeedGenerator& seeds) {
  return draw({images.dim(0), 1, 1, 1}, bounds, seeds, promote(images.dtype(), DType::float32));
}

Tensor detail::choose_per_image(const Tensor& images, Bounds probability,
                                const SeedGenerator& seeds) {
  return draw_per_image(images, {0, 1}, seeds) < (probability.low + probability.high) / 2;
}

Tensor detail::positions_along(const Tensor& images, int axis) {
  return reshape(arange(images.dim(axis)), Shape{1, 1, 1, 1}.with(axis, images.dim(axis)));
}

Tensor detail::draw_span(const Tensor& images, int axis, const Tensor& share,
                         const SeedGenerator& seeds) {
  const Tensor length = share * images.dim(axis);
  const Tensor start = draw_per_image(images, {0, 1}, seeds) * (images.dim(axis) - length);
  const Tensor offset = positions_along(images, axis) - start;
  return logical_and(offset >= 0, offset < length);
}

Tensor detail::augment_images(const Tensor& input, const std::string& data_format, DType dtype,
                              bool training, FunctionRef<Tensor(const Tensor&)> augment) {
  if (!training) return on_images(input, "channels_last", dtype, [](const Tensor& x) { return x; });
  return on_images(input, data_format, dtype,
                   [&](const Tensor& images) { return cast(augment(images), dtype); });
}

namespace {

template <typename Options>
void check_warp(const Options& options) {
  detail::require_one_of("fill_mode", options.fill_mode,
                         {"reflect", "constant", "wrap", "nearest"});
  detail::require_one_of("interpolation", options.interpolation, {"bilinear", "nearest"});
}

/// An affine warp, which takes each pixel (x, y) from (a x + b y + c, d x + e y + f). `entries` are
/// a to f, each with one value for each image.
template <typename Options>
Tensor warped(const Tensor& images, const std::vector<Tensor>& entries, const Options& options) {
  const Tensor transforms = reshape(concatenate(entries, -1), {images.dim(0), 6});
  return image::affine_transform(images, transforms,
                                 {options.interpolation, options.fill_mode, options.fill_value});
}

/// The `entries` for `warped` that apply the linear map (a, b; d, e) about the images' centre.
std::vector<Tensor> about_centre(const Tensor& images, const Tensor& a, const Tensor& b,
                                 const Tensor& d, const Tensor& e) {
  const double x = (images.dim(2) - 1) / 2.0;
  const double y = (images.dim(1) - 1) / 2.0;
  return {a, b, x - a * x - b * y, d, e, y - d * x - e * y};
}

/// The largest central part that has the aspect ratio of `crop`, resized to its size.
Tensor resize_to_crop(const Tensor& images, const RandomCropOptions& crop) {
  return image::resize(images, crop.height, crop.width, {.crop_to_aspect_ratio = true});
}

}  // namespace

RandomFlip::RandomFlip(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  detail::require_one_of("mode", options.mode,
                         {"horizontal_and_vertical", "horizontal", "vertical"});
}

Tensor RandomFlip::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const auto mirrored = [&](const Tensor& x, int axis) {
    return where(choose_per_image(x, {0.5, 0.5}, seeds), flip(x, axis), x);
  };
  Tensor x = options().mode == "vertical" ? images : mirrored(images, 2);
  return options().mode == "horizontal" ? x : mirrored(x, 1);
}

RandomRotation::RandomRotation(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, -1, 1);
  check_warp(options);
}

Tensor RandomRotation::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor angle =
      2 * std::numbers::pi * draw_per_image(images, bounds_of(options().factor), seeds);
  const Tensor cosine = cos(angle);
  const Tensor sine = sin(angle);
  return warped(images, about_centre(images, cosine, -sine, sine, cosine), options());
}

RandomTranslation::RandomTranslation(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("height_factor", options.height_factor, -1, 1);
  require_within("width_factor", options.width_factor, -1, 1);
  check_warp(options);
}

Tensor RandomTranslation::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor down =
      draw_per_image(images, bounds_of(options().height_factor), seeds) * images.dim(1);
  const Tensor right =
      draw_per_image(images, bounds_of(options().width_factor), seeds) * images.dim(2);
  const Tensor one = ones_like(down);
  const Tensor zero = zeros_like(down);
  return warped(images, {one, zero, -right, zero, one, -down}, options());
}

RandomZoom::RandomZoom(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("height_factor", options.height_factor, -1, 1);
  require_within("width_factor", options.width_factor.value_or(0), -1, 1);
  check_warp(options);
}

Tensor RandomZoom::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const std::optional<Interval>& width = options().width_factor;
  const Tensor tall = 1 + draw_per_image(images, bounds_of(options().height_factor), seeds);
  const Tensor wide = width ? 1 + draw_per_image(images, bounds_of(*width), seeds) : tall;
  const Tensor zero = zeros_like(tall);
  return warped(images, about_centre(images, wide, zero, zero, tall), options());
}

RandomShear::RandomShear(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("x_factor", options.x_factor, -1, 1);
  require_within("y_factor", options.y_factor, -1, 1);
  check_warp(options);
}

Tensor RandomShear::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor direction = sign(draw_per_image(images, {-1, 1}, seeds));
  const Tensor along_x = direction * draw_per_image(images, bounds_of(options().x_factor), seeds);
  const Tensor along_y = direction * draw_per_image(images, bounds_of(options().y_factor), seeds);
  const Tensor one = ones_like(direction);
  const Tensor zero = zeros_like(direction);
  return warped(images, {one, along_x, zero, along_y, one, zero}, options());
}

RandomCrop::RandomCrop(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  detail::require_positive("height", options.height);
  detail::require_positive("width", options.width);
}

Shape RandomCrop::compute_output_shape(const Shape& input) {
  const int rows = detail::is_channels_first(options().data_format) ? -2 : -3;
  return input.with(rows, options().height).with(rows + 1, options().width);
}

Config RandomCrop::get_config() const {
  Config config = Layer::get_config();
  if (options().resize_at_inference) config.erase("resize_at_inference");  // Keras lacks it.
  return config;
}

Tensor RandomCrop::call(const Tensor& input) {
  if (training() || !options().resize_at_inference) return ImageAugmentation::call(input);
  return detail::on_images(input, options().data_format, compute_dtype(), [&](const Tensor& x) {
    return cast(resize_to_crop(x, options()), compute_dtype());
  });
}

Tensor RandomCrop::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const int height = options().height;
  const int width = options().width;
  if (images.dim(1) < height || images.dim(2) < width) return resize_to_crop(images, options());
  const auto window = [&](const Tensor& x, int axis, int size) {
    const Tensor start = random::randint({}, 0, x.dim(axis) - size + 1, DType::int32, seeds);
    return gather(x, start + arange(size), axis);
  };
  return window(window(images, 1, height), 2, width);
}

RandomErasing::RandomErasing(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  require_within("factor", options.factor, 0, 1);
  require_within("scale", options.scale, 0, 1);
  detail::require_value_range(options.value_range);
}

Tensor RandomErasing::augment(const Tensor& images, const SeedGenerator& seeds) const {
  Tensor erased = choose_per_image(images, bounds_of(options().factor, 0), seeds);
  for (const int axis : {1, 2}) {
    const Tensor side = sqrt(draw_per_image(images, bounds_of(options().scale, 0), seeds));
    erased = logical_and(erased, detail::draw_span(images, axis, side, seeds));
  }
  const auto [darkest, brightest] = bounds_of(options().value_range);
  const Tensor fill = options().fill_value
                          ? options().fill_value->as(images.dtype())
                          : random::normal(images.shape(), 0, 1, images.dtype(), seeds) * brightest;
  return where(erased, clip(fill, darkest, brightest), images);
}

void detail::add_augmentation_layers(BuiltinLayers& layers) {
  layers.add<RandomFlip>("RandomFlip", read_image_layer<RandomFlip>);
  layers.add<RandomRotation>("RandomRotation", read_image_layer<RandomRotation>);
  layers.add<RandomTranslation>("RandomTranslation", read_image_layer<RandomTranslation>);
  layers.add<RandomZoom>("RandomZoom", read_image_layer<RandomZoom>);
  layers.add<RandomShear>("RandomShear", read_image_layer<RandomShear>);
  layers.add<RandomCrop>("RandomCrop", read_image_layer<RandomCrop>);
  layers.add<RandomErasing>("RandomErasing", read_image_layer<RandomErasing>);
}

}  // namespace cornu
