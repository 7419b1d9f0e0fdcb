#include "cornu/layers/convolution.h"

#include <algorithm>

#include "adaptation/lora.h"
#include "core/checks.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(ConvLayerOptions, filters, kernel_size, strides, padding, data_format, dilation_rate,
             groups, activation, use_bias, kernel_initializer, bias_initializer, kernel_regularizer,
             bias_regularizer, kernel_constraint, bias_constraint)
CORNU_FIELDS(ConvTransposeLayerOptions, filters, kernel_size, strides, padding, output_padding,
             data_format, dilation_rate, activation, use_bias, kernel_initializer, bias_initializer,
             kernel_regularizer, bias_regularizer, kernel_constraint, bias_constraint)
CORNU_FIELDS(DepthwiseConvLayerOptions, kernel_size, strides, padding, depth_multiplier,
             data_format, dilation_rate, activation, use_bias, depthwise_initializer,
             bias_initializer, depthwise_regularizer, bias_regularizer, depthwise_constraint,
             bias_constraint)
CORNU_FIELDS(SeparableConvLayerOptions, filters, kernel_size, strides, padding, data_format,
             dilation_rate, depth_multiplier, activation, use_bias, depthwise_initializer,
             pointwise_initializer, bias_initializer, depthwise_regularizer, pointwise_regularizer,
             bias_regularizer, depthwise_constraint, pointwise_constraint, bias_constraint)

namespace {

template <typename Options>
Options expand_for_rank(Options options, int rank) {
  options.kernel_size = detail::per_axis("kernel_size", options.kernel_size, rank);
  options.strides = detail::per_axis("strides", options.strides, rank);
  options.dilation_rate = detail::per_axis("dilation_rate", options.dilation_rate, rank);
  if constexpr (requires { options.output_padding; }) {
    if (options.output_padding.size() == 1) {
      options.output_padding = Ints::repeat(options.output_padding[0], rank);
    }
  }
  return options;
}

template <typename Options>
ConvOptions conv_options(const Options& options) {
  return {options.strides, options.padding, options.dilation_rate};
}

template <typename Options>
WeightOptions kernel_options(const Options& options) {
  return {.initializer = options.kernel_initializer,
          .regularizer = options.kernel_regularizer,
          .constraint = options.kernel_constraint};
}

template <typename Options>
WeightOptions depthwise_options(const Options& options) {
  return {.initializer = options.depthwise_initializer,
          .regularizer = options.depthwise_regularizer,
          .constraint = options.depthwise_constraint};
}

/// Keras refuses the combination, so it could not open the saved model.
template <typename Options>
void refuse_strides_with_dilation(const Options& o) {
  if (std::ranges::max(o.strides) == 1 || std::ranges::max(o.dilation_rate) == 1) return;
  throw ValueError("expected `strides` or `dilation_rate` to be 1, found ", o.strides, " and ",
                   o.dilation_rate);
}

Shape kernel_shape(const Ints& window, std::int64_t rows, std::int64_t columns) {
  return Shape(window) + Shape{rows, columns};
}

}  // namespace

template <typename OptionsType>
Convolution<OptionsType>::Convolution(int rank, const OptionsType& options,
                                      const LayerOptions& common)
    : LayerWith<OptionsType>(expand_for_rank(options, rank), common) {
  if (!std::is_same_v<OptionsType, ConvLayerOptions> || rank > 1 || options.padding != "causal") {
    detail::require_one_of("padding", options.padding, {"valid", "same"});
  }
  if constexpr (requires { options.filters; }) detail::require_positive("filters", options.filters);
  if constexpr (requires { options.depth_multiplier; }) {
    detail::require_positive("depth_multiplier", options.depth_multiplier);
  }
  detail::is_channels_first(options.data_format);
  this->set_input_spec({.ndim = rank + 2});
}

template <typename OptionsType>
void Convolution<OptionsType>::build(const Shape& input) {
  const OptionsType& o = this->options();
  const int axis = detail::is_channels_first(o.data_format) ? 1 : -1;
  const std::int64_t channels = detail::known_size(input, axis);
  const std::int64_t filters = add_kernels(channels);
  if (o.use_bias) {
    bias_ = this->add_weight("bias", {filters},
                             {.initializer = o.bias_initializer,
                              .regularizer = o.bias_regularizer,
                              .constraint = o.bias_constraint});
  }
  this->set_input_spec({.ndim = input.rank(), .axes = {{axis, channels}}});
}

template <typename OptionsType>
Tensor Convolution<OptionsType>::call(const Tensor& input) {
  const OptionsType& o = this->options();
  const Tensor y =
      convolve(detail::to_channels_last(cast(input, this->compute_dtype()), o.data_format));
  return o.activation(detail::from_channels_last(bias_.defined() ? y + bias_ : y, o.data_format));
}

template class Convolution<ConvLayerOptions>;
template class Convolution<ConvTransposeLayerOptions>;
template class Convolution<DepthwiseConvLayerOptions>;
template class Convolution<SeparableConvLayerOptions>;

Conv::Conv(int rank, const Options& options, const LayerOptions& common)
    : Convolution(rank, options, common) {
  refuse_strides_with_dilation(options);
  detail::require_positive("groups", options.groups);
  if (options.filters % options.groups != 0) {
    throw ValueError("expected `filters` that divide into ", options.groups, " groups, found ",
                     options.filters);
  }
}

std::int64_t Conv::add_kernels(std::int64_t channels) {
  const Options& o = options();
  if (channels % o.groups != 0) {
    throw ShapeError("expected channels that divide into ", o.groups, " groups, found ", channels);
  }
  kernel_ = add_weight("kernel", kernel_shape(o.kernel_size, channels / o.groups, o.filters),
                       kernel_options(o));
  return o.filters;
}

Tensor Conv::convolve(const Tensor& input) const {
  return conv(input, detail::adapted(*this, kernel_), conv_options(options()));
}

ConvTranspose::ConvTranspose(int rank, const Options& options, const LayerOptions& common)
    : Convolution(rank, options, common) {
  refuse_strides_with_dilation(options);
}

std::int64_t ConvTranspose::add_kernels(std::int64_t channels) {
  const Options& o = options();
  kernel_ =
      add_weight("kernel", kernel_shape(o.kernel_size, o.filters, channels), kernel_options(o));
  return o.filters;
}

Tensor ConvTranspose::convolve(const Tensor& input) const {
  return conv_transpose(input, kernel_, conv_options(options()), options().output_padding);
}

DepthwiseConv::DepthwiseConv(int rank, const Options& options, const LayerOptions& common)
    : Convolution(rank, options, common) {}

std::int64_t DepthwiseConv::add_kernels(std::int64_t channels) {
  const Options& o = options();
  kernel_ = add_weight("kernel", kernel_shape(o.kernel_size, channels, o.depth_multiplier),
                       depthwise_options(o));
  return channels * o.depth_multiplier;
}

Tensor DepthwiseConv::convolve(const Tensor& input) const {
  return depthwise_conv(input, kernel_, conv_options(options()));
}

SeparableConv::SeparableConv(int rank, const Options& options, const LayerOptions& common)
    : Convolution(rank, options, common) {}

std::int64_t SeparableConv::add_kernels(std::int64_t channels) {
  const Options& o = options();
  kernel_ =
      add_weight("depthwise_kernel", kernel_shape(o.kernel_size, channels, o.depth_multiplier),
                 depthwise_options(o));
  const Ints point = Ints::repeat(1, static_cast<int>(o.kernel_size.size()));
  pointwise_kernel_ =
      add_weight("pointwise_kernel", kernel_shape(point, channels * o.depth_multiplier, o.filters),
                 {.initializer = o.pointwise_initializer,
                  .regularizer = o.pointwise_regularizer,
                  .constraint = o.pointwise_constraint});
  return o.filters;
}

Tensor SeparableConv::convolve(const Tensor& input) const {
  return separable_conv(input, kernel_, pointwise_kernel_, conv_options(options()));
}

void detail::add_convolution_layers(BuiltinLayers& layers) {
  layers.add_ranks<Conv>("Conv");
  layers.add_ranks<ConvTranspose>("Conv", "Transpose");
  layers.add<DepthwiseConv1D>("DepthwiseConv1D");
  layers.add<DepthwiseConv2D>("DepthwiseConv2D");
  layers.add<SeparableConv1D>("SeparableConv1D");
  layers.add<SeparableConv2D>("SeparableConv2D");
}

}  // namespace cornu
