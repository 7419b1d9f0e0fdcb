#include "cornu/layers/activation.h"

#include <algorithm>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "functions/activations.h"
#include "functions/masked_softmax.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(ActivationOptions, activation)
CORNU_FIELDS(ReLUOptions, max_value, negative_slope, threshold)
CORNU_FIELDS(LeakyReLUOptions, negative_slope)
CORNU_FIELDS(PReLUOptions, alpha_initializer, alpha_regularizer, alpha_constraint, shared_axes)
CORNU_FIELDS(ELUOptions, alpha)
CORNU_FIELDS(SoftmaxOptions, axis, mask_mode)

Activation::Activation(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {}

Tensor Activation::call(const Tensor& input) { return options().activation(input); }

ReLU::ReLU(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_non_negative("max_value", options.max_value.value_or(0));
  detail::require_non_negative("negative_slope", options.negative_slope);
  detail::require_non_negative("threshold", options.threshold);
}

Tensor ReLU::call(const Tensor& input) {
  return detail::rectify(input, options().max_value, options().negative_slope, options().threshold);
}

LeakyReLU::LeakyReLU(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_non_negative("negative_slope", options.negative_slope);
}

Tensor LeakyReLU::call(const Tensor& input) { return leaky_relu(input, options().negative_slope); }

PReLU::PReLU(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {}

void PReLU::build(const Shape& input) {
  const Options& o = options();
  const Ints shared = Axes(o.shared_axes).in(input);
  if (!shared.empty() && shared[0] == 0)
    throw ValueError("`shared_axes` count from 1, after the batch");
  InputSpec spec{.ndim = input.rank()};
  Ints sizes;
  for (int axis = 1; axis < input.rank(); ++axis) {
    const bool is_shared = std::ranges::count(shared, axis) > 0;
    sizes.push_back(is_shared ? 1 : detail::known_size(input, axis));
    if (!is_shared) spec.axes.emplace_back(axis, input[axis]);
  }
  alpha_ = add_weight("alpha", Shape(sizes),
                      {.initializer = o.alpha_initializer,
                       .regularizer = o.alpha_regularizer,
                       .constraint = o.alpha_constraint});
  set_input_spec(std::move(spec));
}

Tensor PReLU::call(const Tensor& input) { return relu(input) - alpha_ * relu(-input); }

ELU::ELU(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {}

Tensor ELU::call(const Tensor& input) { return elu(input, options().alpha); }

Softmax::Softmax(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_mask_mode(options.mask_mode);
}

Config Softmax::get_config() const {
  return detail::without_default_mask_mode(Layer::get_config());
}

Tensor Softmax::call(const Tensor& input) {
  Tensor mask = mask_of(input);
  // A mask of steps, as from an Embedding, lacks the last axis.
  if (mask.defined() && mask.shape() != input.shape().slice(input.rank() - mask.rank()) &&
      mask.shape() == input.shape().without(-1)) {
    mask = expand_dims(mask, -1);
  }
  const Ints& axes = options().axis;
  return detail::masked_softmax(input, mask, options().mask_mode,
                                axes.empty() ? Axes() : Axes(axes));
}

void detail::add_activation_layers(BuiltinLayers& layers) {
  layers.add<Activation>("Activation");
  layers.add<ReLU>("ReLU");
  layers.add<LeakyReLU>("LeakyReLU");
  layers.add<PReLU>("PReLU");
  layers.add<ELU>("ELU");
  layers.add<Softmax>("Softmax");
}

}  // namespace cornu
