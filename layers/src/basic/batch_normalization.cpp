#include "cornu/layers/batch_normalization.h"

#include <cmath>

#include "core/checks.h"
#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/ops.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(RenormClipping, rmin, rmax, dmax)

Config to_config(const RenormClipping& clipping) { return options_config(clipping); }

void from_config(const Config& config, RenormClipping& clipping) {
  if (config.is_null()) return;
  ConfigReader reader(config);
  clipping = reader.options<RenormClipping>();
  reader.finish();
}

CORNU_FIELDS(BatchNormalizationOptions, axis, momentum, epsilon, center, scale, beta_initializer,
             gamma_initializer, moving_mean_initializer, moving_variance_initializer,
             beta_regularizer, gamma_regularizer, beta_constraint, gamma_constraint, renorm,
             renorm_clipping, renorm_momentum)

namespace {

/// Normalizes by given statistics, folded into one factor and one offset for each channel. `gamma`
/// and `beta` may be undefined.
Tensor normalize_by(const Tensor& x, const Tensor& mean, const Tensor& variance,
                    const Tensor& gamma, const Tensor& beta, double epsilon) {
  const Tensor inverse = rsqrt(variance + epsilon);
  const Tensor factor = gamma.defined() ? inverse * gamma : inverse;
  return x * factor + (beta.defined() ? beta - mean * factor : -mean * factor);
}

NormalizedBatch normalize_masked(const Tensor& x, const Tensor& mask, const Tensor& gamma,
                                 const Tensor& beta, double epsilon) {
  if (mask.shape() != x.shape().without(-1)) {
    throw ShapeError("expected a mask of shape ", x.shape().without(-1), ", found ", mask.shape());
  }
  const Ints axes = Ints::range(0, mask.rank());
  const Tensor counted = expand_dims(mask, -1);
  const Tensor count = detail::sum_over_shards(cast(sum(mask), x.dtype())) + 1e-7;
  const auto mean_of = [&](const Tensor& terms) {
    return detail::sum_over_shards(sum(terms, axes)) / count;
  };
  const Tensor mean = mean_of(where(counted, x, 0));
  const Tensor variance = mean_of(square(where(counted, x - mean, 0)));
  return {normalize_by(x, mean, variance, gamma, beta, epsilon), mean, variance};
}

void move_toward(const Variable& moving, const Tensor& seen, double momentum) {
  moving.assign(
      cast(cast(moving, seen.dtype()) * momentum + seen * (1 - momentum), moving.dtype()));
}

Ref<Layer> read_batch_normalization(ConfigReader& config, const LayerOptions& common) {
  config.ignore({"synchronized"});  // Statistics are always synchronized across ranks.
  return detail::read_layer<BatchNormalization>(config, common);
}

}  // namespace

BatchNormalization::BatchNormalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_fraction("momentum", options.momentum);
  detail::require_non_negative("epsilon", options.epsilon);
  if (!options.renorm) return;
  const auto& [rmin, rmax, dmax] = options.renorm_clipping;
  detail::require_fraction("renorm_momentum", options.renorm_momentum);
  if (rmin && rmax) detail::require_non_negative("rmax - rmin", *rmax - *rmin);
  detail::require_non_negative("dmax", dmax.value_or(0));
}

Config BatchNormalization::get_config() const {
  Config config = Layer::get_config();
  if (options().renorm) return config;
  // Most releases of Keras 3 lack these.
  for (const char* key : {"renorm", "renorm_clipping", "renorm_momentum"}) config.erase(key);
  return config;
}

void BatchNormalization::build(const Shape& input) {
  const Options& o = options();
  const Shape shape = {detail::known_size(input, o.axis)};
  if (o.scale) {
    gamma_ = add_weight("gamma", shape,
                        {.initializer = o.gamma_initializer,
                         .autocast = false,
                         .regularizer = o.gamma_regularizer,
                         .constraint = o.gamma_constraint});
  }
  if (o.center) {
    beta_ = add_weight("beta", shape,
                       {.initializer = o.beta_initializer,
                        .autocast = false,
                        .regularizer = o.beta_regularizer,
                        .constraint = o.beta_constraint});
  }
  const auto add_statistic = [&](std::string_view name, const Initializer& initializer) {
    return add_weight(name, shape,
                      {.initializer = initializer, .trainable = false, .autocast = false});
  };
  moving_mean_ = add_statistic("moving_mean", o.moving_mean_initializer);
  moving_variance_ = add_statistic("moving_variance", o.moving_variance_initializer);
  if (o.renorm) {
    const auto stddev = [&](const Shape&, DType) { return sqrt(moving_variance_); };
    moving_stddev_ = add_statistic("moving_stddev", stddev);
    renorm_mean_ = add_statistic("renorm_mean", o.moving_mean_initializer);
    renorm_stddev_ = add_statistic("renorm_stddev", stddev);
  }
  set_input_spec({.ndim = input.rank(), .axes = {{o.axis, shape[0]}}});
}

Tensor BatchNormalization::renormalize(const Tensor& normalized, const Tensor& mean,
                                       const Tensor& variance) const {
  const Options& o = options();
  const auto& [rmin, rmax, dmax] = o.renorm_clipping;
  const DType wide = normalized.dtype();
  const Tensor stddev = sqrt(variance + o.epsilon);
  const Tensor target = maximum(cast(renorm_stddev_, wide), std::sqrt(o.epsilon));
  const Tensor r = clip(stddev / target, rmin.value_or(0), rmax.value_or(INFINITY));
  const Tensor d = clip((mean - cast(renorm_mean_, wide)) / target, -dmax.value_or(INFINITY),
                        dmax.value_or(INFINITY));
  move_toward(renorm_mean_, mean, o.renorm_momentum);
  move_toward(renorm_stddev_, stddev, o.renorm_momentum);
  move_toward(moving_stddev_, stddev, o.momentum);
  moving_variance_.assign(relu(square(moving_stddev_) - o.epsilon));

  Tensor y = normalized * stop_gradient(r) + stop_gradient(d);
  if (o.scale) y *= cast(gamma_, wide);
  return o.center ? y + cast(beta_, wide) : y;
}

Tensor BatchNormalization::call(const Tensor& input) {
  const Options& o = options();
  const DType wide = promote(compute_dtype(), DType::float32);
  const auto read = [&](const Variable& weight) {
    return weight.defined() ? cast(weight, wide) : Tensor();
  };
  const Tensor x = moveaxis(cast(input, wide), o.axis, -1);
  const auto restore = [&](const Tensor& y) {
    return cast(moveaxis(y, -1, o.axis), compute_dtype());
  };
  if (!training() || !trainable()) {
    return restore(normalize_by(x, read(moving_mean_), read(moving_variance_), read(gamma_),
                                read(beta_), o.epsilon));
  }
  const Tensor mask = mask_of(input);
  // With `renorm`, its corrections come before these two.
  const Tensor gamma = o.renorm ? Tensor() : read(gamma_);
  const Tensor beta = o.renorm ? Tensor() : read(beta_);
  const NormalizedBatch batch = mask.defined() ? normalize_masked(x, mask, gamma, beta, o.epsilon)
                                               : normalize_batch(x, gamma, beta, o.epsilon);
  move_toward(moving_mean_, batch.mean, o.momentum);
  if (o.renorm) return restore(renormalize(batch.output, batch.mean, batch.variance));
  move_toward(moving_variance_, batch.variance, o.momentum);
  return restore(batch.output);
}

void detail::add_batch_normalization_layers(BuiltinLayers& layers) {
  layers.add<BatchNormalization>("BatchNormalization", read_batch_normalization);
}

}  // namespace cornu
