#include "cornu/layers/basic.h"

#include "core/checks.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/regularizers.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(FlattenOptions, data_format)
CORNU_FIELDS(RescalingOptions, scale, offset)
CORNU_FIELDS(MaskingOptions, mask_value)
CORNU_FIELDS(ActivityRegularizationOptions, l1, l2)

namespace {

LayerOptions with_penalty(LayerOptions common, const ActivityRegularizationOptions& options) {
  common.activity_regularizer = regularizers::L1L2{options.l1, options.l2};
  return common;
}

}  // namespace

Identity::Identity(const LayerOptions& common) : Layer(common, {.supports_masking = true}) {}

Tree Identity::call(const Tree& inputs) { return inputs; }

Flatten::Flatten(const Options& options, const LayerOptions& common) : LayerWith(options, common) {
  detail::is_channels_first(options.data_format);
  set_input_spec({.min_ndim = 1});
}

Tensor Flatten::call(const Tensor& input) {
  const Tensor x =
      input.rank() > 1 ? detail::to_channels_last(input, options().data_format) : input;
  return detail::with_mask(reshape(x, {x.dim(0), x.shape().without(0).size()}), {});
}

Rescaling::Rescaling(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {}

Tensor Rescaling::call(const Tensor& input) {
  const DType dtype = compute_dtype();
  return cast(input, dtype) * options().scale.as(dtype) + options().offset.as(dtype);
}

Masking::Masking(const Options& options, const LayerOptions& common) : LayerWith(options, common) {
  set_input_spec({.min_ndim = 1});
}

Tensor Masking::call(const Tensor& input) {
  const Tensor mask = any(not_equal(input, options().mask_value), -1);
  return detail::with_mask(where(expand_dims(mask, -1), input, 0), mask);
}

ActivityRegularization::ActivityRegularization(const Options& options, const LayerOptions& common)
    : LayerWith(options, with_penalty(common, options), {.supports_masking = true}) {
  detail::require_non_negative("l1", options.l1);
  detail::require_non_negative("l2", options.l2);
  if (common.activity_regularizer)
    throw ValueError("give it `l1` and `l2`, and no `activity_regularizer`");
}

Config ActivityRegularization::get_config() const {
  Config config = Layer::get_config();
  config.erase("activity_regularizer");
  return config;
}

Tensor ActivityRegularization::call(const Tensor& input) { return input; }

void detail::add_basic_layers(BuiltinLayers& layers) {
  layers.add<Identity>("Identity");
  layers.add<Flatten>("Flatten");
  layers.add<Rescaling>("Rescaling");
  layers.add<Masking>("Masking");
  layers.add<ActivityRegularization>("ActivityRegularization");
}

}  // namespace cornu
