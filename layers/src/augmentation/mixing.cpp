#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/mixing_augmentation.h"
#include "preprocessing/images.h"
#include "preprocessing/intervals.h"

namespace cornu {

CORNU_FIELDS(MixUpOptions, alpha, data_format, seed)
CORNU_FIELDS(CutMixOptions, factor, seed, data_format)
CORNU_FIELDS(MosaicOptions, offset, seed, data_format)

namespace {

/// Joins tensors that each have one value for each image into (batch, parts).
Tensor as_columns(const std::vector<Tensor>& parts) {
  std::vector<Tensor> columns;
  for (const Tensor& part : parts) columns.push_back(reshape(part, {part.dim(0), 1}));
  return concatenate(columns, 1);
}

/// `images`, of which each keeps `share` of itself and has the rest from its entry of `partners`.
ImageMixture pairs_of(const Tensor& images, const Tensor& partners, const Tensor& share) {
  return {images, as_columns({arange(images.dim(0), partners.dtype()), partners}),
          as_columns({share, 1 - share})};
}

Tensor draw_share(const Tensor& images, const Operand& alpha, const SeedGenerator& seeds) {
  return random::beta({images.dim(0), 1, 1, 1}, alpha, alpha,
                      promote(images.dtype(), DType::float32), seeds);
}

Tensor mix_labels(const Tensor& labels, const ImageMixture& mixture) {
  if (labels.rank() != 2 || labels.dim(0) != mixture.images.dim(0)) {
    throw ShapeError("expected one-hot labels of (batch, classes) for images of shape ",
                     mixture.images.shape(), ", found ", labels.shape());
  }
  const Tensor mixed = sum(gather(labels, mixture.sources) * expand_dims(mixture.shares, -1), 1);
  return is_floating(labels.dtype()) ? cast(mixed, labels.dtype()) : mixed;
}

}  // namespace

Tree detail::mix_images(const Tree& inputs, const std::string& data_format, DType dtype,
                        bool training, FunctionRef<ImageMixture(const Tensor&)> mix) {
  ImageMixture mixture;
  const Tensor images =
      augment_images(inputs.is_dict() ? inputs["images"] : inputs, data_format, dtype, training,
                     [&](const Tensor& batch) { return (mixture = mix(batch)).images; });
  if (!inputs.is_dict()) return images;
  std::vector<std::pair<std::string, Tree>> outputs;
  for (const std::string& key : inputs.keys()) {
    if (key != "images" && key != "labels") {
      throw UnsupportedError(R"(it mixes only "images" and "labels", but got ")", key, '"');
    }
    const Tensor given = key == "images" ? images : inputs[key].tensor();
    // A single image is mixed with itself alone.
    const bool is_mixed = key == "labels" && training && images.rank() == 4;
    outputs.emplace_back(key, is_mixed ? mix_labels(given, mixture) : given);
  }
  return Tree::dict(outputs);
}

MixUp::MixUp(const Options& options, const LayerOptions& common) : ImageMixing(options, common) {
  detail::require_positive("alpha", options.alpha);
}

ImageMixture MixUp::mix(const Tensor& images, const SeedGenerator& seeds) const {
  const Tensor partners = random::permutation(images.dim(0), seeds);
  const Tensor share = draw_share(images, options().alpha, seeds);
  return pairs_of(share * images + (1 - share) * gather(images, partners), partners, share);
}

CutMix::CutMix(const Options& options, const LayerOptions& common) : ImageMixing(options, common) {
  detail::require_within("factor", options.factor, 0, 1);
}

ImageMixture CutMix::mix(const Tensor& images, const SeedGenerator& seeds) const {
  constexpr double kMinAlpha = 1e-6;
  const Tensor alpha = detail::draw({}, detail::bounds_of(options().factor, 0), seeds) + kMinAlpha;
  const Tensor share = draw_share(images, alpha, seeds);
  const Tensor side = sqrt(1 - share);
  const Tensor rows = detail::draw_span(images, 1, side, seeds);
  const Tensor inside = logical_and(rows, detail::draw_span(images, 2, side, seeds));
  const Tensor partners = random::permutation(images.dim(0), seeds);
  return pairs_of(where(inside, gather(images, partners), images), partners, share);
}

Mosaic::Mosaic(const Options& options, const LayerOptions& common) : ImageMixing(options, common) {
  detail::require_within("offset", options.offset, 0, 1);
}

ImageMixture Mosaic::mix(const Tensor& images, const SeedGenerator& seeds) const {
  const std::int64_t batch = images.dim(0);
  const Tensor others = random::randint({batch, 3}, 0, batch, DType::int32, seeds);
  const Tensor sources = concatenate({expand_dims(arange(batch), 1), others}, 1);
  const auto part = [&](int index) { return gather(images, take(sources, index, 1)); };
  Tensor square =
      concatenate({concatenate({part(0), part(1)}, 2), concatenate({part(2), part(3)}, 2)}, 1);
  // Crops the square along `axis`, and gives the share of the result that lies before the seam.
  const auto crop = [&](int axis) {
    const std::int64_t size = images.dim(axis);
    const Tensor seam =
        round(detail::draw_per_image(images, detail::bounds_of(options().offset, 0), seeds) * size);
    const Tensor kept = detail::positions_along(images, axis) + size - cast(seam, DType::int32);
    square = take_along_axis(square, broadcast_to(kept, square.shape().with(axis, size)), axis);
    return seam / size;
  };
  const Tensor top = crop(1);
  const Tensor left = crop(2);
  return {square, sources,
          as_columns({top * left, top * (1 - left), (1 - top) * left, (1 - top) * (1 - left)})};
}

void detail::add_mixing_layers(BuiltinLayers& layers) {
  layers.add<MixUp>("MixUp", read_image_layer<MixUp>);
  layers.add<CutMix>("CutMix", read_image_layer<CutMix>);
  layers.add<Mosaic>("Mosaic", read_image_layer<Mosaic>);
}

}  // namespace cornu
