// The convolutions and poolings of `keras.ops.nn`.

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/nn.h"
#include "keras_ops/nn/families.h"

namespace cornu::detail {
namespace {

/// An op whose `transform` takes and gives a tensor with its channels last.
OpClass spatial_op(std::string_view name, std::string_view signature,
                   Tensor (*transform)(OpArguments& in, const Tensor& x)) {
  return {kNn, name, signature, [transform](OpArguments& in) {
            const auto format = in.setting<std::string>("data_format", "channels_last");
            return from_channels_last(transform(in, to_channels_last(in.tensor("inputs"), format)),
                                      format);
          }};
}

PoolOptions pool_options_of(OpArguments& in) {
  return {in.setting<Ints>("pool_size"), in.setting<Ints>("strides"),
          in.setting<std::string>("padding", "valid")};
}

ConvOptions conv_options_of(OpArguments& in) {
  return {in.setting<Ints>("strides", 1), in.setting<std::string>("padding", "valid"),
          in.setting<Ints>("dilation_rate", 1)};
}

}  // namespace

void add_nn_spatial(OpTable& table) {
  using X = const Tensor&;
  table.add({
      spatial_op("AdaptiveAveragePool", "adaptive_average_pool(inputs, output_size, data_format)",
                 [](OpArguments& in, X x) {
                   return adaptive_average_pool(x, in.setting<Ints>("output_size"));
                 }),
      spatial_op("AdaptiveMaxPool", "adaptive_max_pool(inputs, output_size, data_format)",
                 [](OpArguments& in, X x) {
                   return adaptive_max_pool(x, in.setting<Ints>("output_size"));
                 }),
      spatial_op("AveragePool", "average_pool(inputs, pool_size, strides, padding, data_format)",
                 [](OpArguments& in, X x) { return average_pool(x, pool_options_of(in)); }),
      spatial_op("MaxPool", "max_pool(inputs, pool_size, strides, padding, data_format)",
                 [](OpArguments& in, X x) { return max_pool(x, pool_options_of(in)); }),
      spatial_op(
          "Conv", "conv(inputs, kernel, strides, padding, data_format, dilation_rate)",
          [](OpArguments& in, X x) { return conv(x, in.tensor("kernel"), conv_options_of(in)); }),
      spatial_op("ConvTranspose",
                 "conv_transpose(inputs, kernel, strides, padding, output_padding, data_format, "
                 "dilation_rate)",
                 [](OpArguments& in, X x) {
                   return conv_transpose(x, in.tensor("kernel"), conv_options_of(in),
                                         in.setting<Ints>("output_padding"));
                 }),
      spatial_op("DepthwiseConv",
                 "depthwise_conv(inputs, kernel, strides, padding, data_format, dilation_rate)",
                 [](OpArguments& in, X x) {
                   return depthwise_conv(x, in.tensor("kernel"), conv_options_of(in));
                 }),
      spatial_op("SeparableConv",
                 "separable_conv(inputs, depthwise_kernel, pointwise_kernel, strides, padding, "
                 "data_format, dilation_rate)",
                 [](OpArguments& in, X x) {
                   return separable_conv(x, in.tensor("depthwise_kernel"),
                                         in.tensor("pointwise_kernel"), conv_options_of(in));
                 }),
  });
}

}  // namespace cornu::detail
