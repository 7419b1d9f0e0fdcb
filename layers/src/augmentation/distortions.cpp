#include <algorithm>
#include <cmath>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "cornu/layers/distortion_augmentation.h"
#include "preprocessing/images.h"
#include "preprocessing/intervals.h"

namespace cornu {

using detail::bounds_of;
using detail::choose_per_image;

CORNU_FIELDS(RandomPerspectiveOptions, factor, scale, interpolation, fill_value, seed, data_format)
CORNU_FIELDS(RandomElasticTransformOptions, factor, scale, interpolation, fill_mode, fill_value,
             value_range, seed, data_format)
CORNU_FIELDS(RandomGaussianBlurOptions, factor, kernel_size, sigma, value_range, data_format, seed)

namespace {

struct RandomSideOptions {
  Interval factor = 0;
  std::string interpolation = "bilinear";
  std::optional<std::int64_t> seed = {};
};
CORNU_FIELDS(RandomSideOptions, factor, interpolation, seed)

/// Keras 2's RandomHeight (axis 1) and RandomWidth (axis 2), so that their models can predict.
template <int Axis>
class RandomSide : public LayerWith<RandomSideOptions> {
  using LayerWith::LayerWith;

  Tensor call(const Tensor& images) override {
    const auto [low, high] = bounds_of(options().factor);
    if (!training() || (low == 0 && high == 0)) return cast(images, compute_dtype());
    throw UnsupportedError("in training it gives each batch a random ",
                           Axis == 1 ? "height" : "width",
                           ", and a compiled step needs fixed shapes. Replace it by RandomZoom.");
  }
};

}  // namespace

RandomPerspective::RandomPerspective(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  detail::require_within("factor", options.factor, 0, 1);
  detail::require_fraction("scale", options.scale);
  detail::require_one_of("interpolation", options.interpolation, {"bilinear", "nearest"});
}

Tensor RandomPerspective::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Options& o = options();
  const Tensor chosen = choose_per_image(images, bounds_of(o.factor, 0), seeds);
  const double right = images.dim(2) - 1;
  const double bottom = images.dim(1) - 1;
  const Tensor corners =
      reshape(tensor({0.0, 0.0, right, 0.0, 0.0, bottom, right, bottom}), {1, 4, 2});
  const Tensor moved =
      corners * detail::draw({images.dim(0), 4, 2}, {1 - o.scale / 2, 1 + o.scale / 2}, seeds);
  const Tensor warped =
      image::perspective_transform(images, broadcast_to(corners, moved.shape()), moved,
                                   {o.interpolation, "constant", o.fill_value});
  return where(chosen, warped, images);
}

RandomElasticTransform::RandomElasticTransform(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  detail::require_within("factor", options.factor, 0, 1);
  detail::require_within("scale", options.scale, 0, 1);
  detail::require_one_of("interpolation", options.interpolation, {"bilinear", "nearest"});
  detail::require_one_of("fill_mode", options.fill_mode,
                         {"reflect", "constant", "wrap", "nearest", "mirror"});
  detail::require_value_range(options.value_range);
}

Tensor RandomElasticTransform::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Options& o = options();
  if (o.scale.high == 0 || o.factor.high == 0) return images;
  const Tensor chosen = choose_per_image(images, bounds_of(o.factor, 0), seeds);
  const Tensor strength = detail::draw({}, bounds_of(o.scale, 0), seeds);
  // As `image::elastic_transform`, but with a kernel that is wide enough for every strength.
  const double alpha = 0.1 * std::max(images.dim(1), images.dim(2));
  const double sigma = 0.05 * std::min(images.dim(1), images.dim(2));
  const std::int64_t kernel_size = static_cast<std::int64_t>(6 * sigma * o.scale.high) | 1;
  const Tensor noise = random::normal(images.shape().with(-1, 2), 0, sigma, DType::float32, seeds);
  const Tensor offsets =
      image::gaussian_blur(noise, kernel_size, sigma * strength) * (alpha * square(strength));
  const Tensor warped =
      image::displace(images, offsets, {o.interpolation, o.fill_mode, o.fill_value});
  return detail::clip_to_range(where(chosen, warped, images), o.value_range);
}

RandomGaussianBlur::RandomGaussianBlur(const Options& options, const LayerOptions& common)
    : ImageAugmentation(options, common) {
  detail::require_within("factor", options.factor, 0, 1);
  detail::require_within("sigma", options.sigma, 0, INFINITY);
  detail::require_value_range(options.value_range);
  for (const std::int64_t size : detail::per_axis("kernel_size", options.kernel_size, 2)) {
    if (size % 2 == 0) throw ValueError("expected an odd `kernel_size`, found ", size);
  }
}

Tensor RandomGaussianBlur::augment(const Tensor& images, const SeedGenerator& seeds) const {
  const Options& o = options();
  const Tensor chosen = choose_per_image(images, bounds_of(o.factor, 0), seeds);
  const Tensor sigma = detail::draw({2}, bounds_of(o.sigma, 0), seeds);
  const Tensor blurred = image::gaussian_blur(images, o.kernel_size, sigma);
  return detail::clip_to_range(where(chosen, blurred, images), o.value_range);
}

Config RandomGaussianBlur::get_config() const {
  // Keras takes one number or two, but no list of one.
  return Layer::get_config().set(
      "kernel_size", to_config(detail::per_axis("kernel_size", options().kernel_size, 2)));
}

void detail::add_distortion_layers(BuiltinLayers& layers) {
  layers.add<RandomPerspective>("RandomPerspective", read_image_layer<RandomPerspective>);
  layers.add<RandomElasticTransform>("RandomElasticTransform",
                                     read_image_layer<RandomElasticTransform>);
  layers.add<RandomGaussianBlur>("RandomGaussianBlur", read_image_layer<RandomGaussianBlur>);
  layers.add_from<RandomSide<1>>("keras.src.legacy.layers", "RandomHeight");
  layers.add_from<RandomSide<2>>("keras.src.legacy.layers", "RandomWidth");
}

}  // namespace cornu
