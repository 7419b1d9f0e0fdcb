#include "cornu/layers/dropout.h"

#include <cmath>

#include "core/checks.h"
#include "cornu/framework/ops/math.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(DropoutOptions, rate, noise_shape, seed)
CORNU_FIELDS(SpatialDropoutOptions, rate, data_format, seed)
CORNU_FIELDS(GaussianDropoutOptions, rate, seed)
CORNU_FIELDS(GaussianNoiseOptions, stddev, seed)

Dropout::Dropout(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}),
      seeds_(add_seed_generator(options.seed)) {
  detail::require_fraction("rate", options.rate);
}

Tensor Dropout::call(const Tensor& input) {
  if (!training() || options().rate == 0) return input;
  return random::dropout(input, options().rate, options().noise_shape, seeds_);
}

AlphaDropout::AlphaDropout(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}),
      seeds_(add_seed_generator(options.seed)) {
  detail::require_fraction("rate", options.rate);
}

Tensor AlphaDropout::call(const Tensor& input) {
  const double rate = options().rate;
  if (!training() || rate == 0) return input;
  constexpr double kFloor = -1.7580993408473766;  // The limit of selu toward minus infinity.
  Shape shape = options().noise_shape.value_or(input.shape());
  for (int axis = -shape.rank(); axis < 0; ++axis) {
    if (shape[axis] == Shape::unknown) shape = shape.with(axis, input.dim(axis));
  }
  const Tensor kept = random::uniform(shape, 0, 1, DType::float32, seeds_) >= rate;
  const double scale = 1 / std::sqrt((1 - rate) * (1 + rate * kFloor * kFloor));
  return (where(kept, input, kFloor) - kFloor * rate) * scale;
}

SpatialDropout::SpatialDropout(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}),
      rank_(rank),
      seeds_(add_seed_generator(options.seed)) {
  detail::require_fraction("rate", options.rate);
  if (detail::is_channels_first(options.data_format) && rank == 1) {
    throw UnsupportedError("with one spatial axis, `data_format` must be \"channels_last\"");
  }
  set_input_spec({.ndim = rank + 2});
}

Config SpatialDropout::get_config() const {
  Config config = Layer::get_config();
  // Keras's constructors take no `trainable`, and the one for sequences no `data_format`.
  config.erase("trainable");
  if (rank_ == 1) config.erase("data_format");
  return config.set("dtype", to_string(dtype_policy()));
}

Tensor SpatialDropout::call(const Tensor& input) {
  if (!training() || options().rate == 0) return input;
  const int channels = detail::is_channels_first(options().data_format) ? 1 : -1;
  const Shape one_per_channel = Shape(Ints::repeat(1, input.rank()))
                                    .with(0, Shape::unknown)
                                    .with(channels, input.dim(channels));
  return random::dropout(input, options().rate, one_per_channel, seeds_);
}

GaussianDropout::GaussianDropout(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}),
      seeds_(add_seed_generator(options.seed)) {
  detail::require_fraction("rate", options.rate);
}

Tensor GaussianDropout::call(const Tensor& input) {
  const double rate = options().rate;
  if (!training() || rate == 0) return input;
  const double stddev = std::sqrt(rate / (1 - rate));
  return input * random::normal(input.shape(), 1, stddev, compute_dtype(), seeds_);
}

GaussianNoise::GaussianNoise(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}),
      seeds_(add_seed_generator(options.seed)) {
  detail::require_non_negative("stddev", options.stddev);
}

Tensor GaussianNoise::call(const Tensor& input) {
  if (!training() || options().stddev == 0) return input;
  return input + random::normal(input.shape(), 0, options().stddev, compute_dtype(), seeds_);
}

void detail::add_dropout_layers(BuiltinLayers& layers) {
  layers.add<Dropout>("Dropout");
  layers.add<AlphaDropout>("AlphaDropout");
  layers.add_ranks<SpatialDropout>("SpatialDropout");
  layers.add<GaussianDropout>("GaussianDropout");
  layers.add<GaussianNoise>("GaussianNoise");
}

}  // namespace cornu
