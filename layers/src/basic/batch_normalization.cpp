#include "cornu/layers/batch_normalization.h"

#include "core/checks.h"
#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/ops.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(BatchNormalizationOptions, axis, momentum, epsilon, center, scale, beta_initializer,
             gamma_initializer, moving_mean_initializer, moving_variance_initializer,
             beta_regularizer, gamma_regularizer, beta_constraint, gamma_constraint)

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

Ref<Layer> read_batch_normalization(ConfigReader& config, const LayerOptions& common) {
  config.expect("renorm", false);
  // Statistics are always synchronized across ranks, and the other two apply only with `renorm`.
  config.ignore({"renorm_clipping", "renorm_momentum", "synchronized"});
  return detail::read_layer<BatchNormalization>(config, common);
}

}  // namespace

BatchNormalization::BatchNormalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_fraction("momentum", options.momentum);
  detail::require_non_negative("epsilon", options.epsilon);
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
  set_input_spec({.ndim = input.rank(), .axes = {{o.axis, shape[0]}}});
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
  const NormalizedBatch batch =
      mask.defined() ? normalize_masked(x, mask, read(gamma_), read(beta_), o.epsilon)
                     : normalize_batch(x, read(gamma_), read(beta_), o.epsilon);
  const auto move_toward = [&](const Variable& moving, const Tensor& seen) {
    moving.assign(cast(read(moving) * o.momentum + seen * (1 - o.momentum), moving.dtype()));
  };
  move_toward(moving_mean_, batch.mean);
  move_toward(moving_variance_, batch.variance);
  return restore(batch.output);
}

void detail::add_batch_normalization_layers(BuiltinLayers& layers) {
  layers.add<BatchNormalization>("BatchNormalization", read_batch_normalization);
}

}  // namespace cornu
