#pragma once

#include "cornu/layers/layer.h"

// Inputs are (batch, spatial axes..., channels). In an option, a single number applies to every
// spatial axis.

namespace cornu {

/// The base of the four kinds of convolution. It handles the layout, the bias and the activation.
template <typename OptionsType>
class Convolution : public LayerWith<OptionsType> {
 public:
  /// Undefined until the layer is built. In a separable convolution, the depthwise one.
  const Variable& kernel() const { return kernel_; }
  /// Undefined until the layer is built, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  /// Checks the shared options, and keeps them with a number for each of `rank` spatial axes.
  Convolution(int rank, const OptionsType& options, const LayerOptions& common);

  /// Checks the input's rank, and adds the kernels and the bias.
  void build(const Shape& input) override;
  /// Convolves, adds the bias and applies the activation.
  Tensor call(const Tensor& input) override;

  Variable kernel_;  ///< For `add_kernels` to set.

 private:
  /// Adds the kernels for inputs with `channels`, and returns the number of output channels.
  virtual std::int64_t add_kernels(std::int64_t channels) = 0;
  /// The convolution alone. Its input and output have their channels last.
  virtual Tensor convolve(const Tensor& input) const = 0;

  Variable bias_;
};

/// Options of `Conv1D`, `Conv2D` and `Conv3D`.
struct ConvLayerOptions {
  std::int64_t filters = 0;                   ///< The channels of the output; required.
  Ints kernel_size = {};                      ///< The size of a window; required.
  Ints strides = 1;                           ///< The step between windows.
  std::string padding = "valid";              ///< Or "same", or for one spatial axis "causal".
  std::string data_format = "channels_last";  ///< Or "channels_first", which is slower.
  Ints dilation_rate = 1;                     ///< The step between the taps of a window.
  std::int64_t groups = 1;                    ///< Groups of channels that are convolved separately.
  ActivationFunction activation = {};         ///< Applied last.
  bool use_bias = true;                       ///< Whether there is a bias.
  Initializer kernel_initializer = "glorot_uniform";  ///< The first value of the kernel.
  Initializer bias_initializer = "zeros";             ///< The first value of the bias.
  Regularizer kernel_regularizer = {};                ///< The penalty for the kernel.
  Regularizer bias_regularizer = {};                  ///< The penalty for the bias.
  Constraint kernel_constraint = {};                  ///< Projects the kernel after each update.
  Constraint bias_constraint = {};                    ///< Projects the bias after each update.
};

/// A convolution, with a kernel of (window..., channels / groups, filters).
class Conv : public Convolution<ConvLayerOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  Conv(int rank, const Options& options, const LayerOptions& common);

 private:
  std::int64_t add_kernels(std::int64_t channels) override;
  Tensor convolve(const Tensor& input) const override;
};

using Conv1D = WithRank<Conv, 1>;  ///< For sequences.
using Conv2D = WithRank<Conv, 2>;  ///< For images.
using Conv3D = WithRank<Conv, 3>;  ///< For volumes.

/// Options of the transposed convolutions.
struct ConvTransposeLayerOptions {
  std::int64_t filters = 0;       ///< The channels of the output; required.
  Ints kernel_size = {};          ///< The size of a window; required.
  Ints strides = 1;               ///< The step between windows.
  std::string padding = "valid";  ///< Or "same".
  Ints output_padding = {};       ///< Extra size at the end of each spatial axis of the output.
  std::string data_format = "channels_last";          ///< Or "channels_first", which is slower.
  Ints dilation_rate = 1;                             ///< The step between the taps of a window.
  ActivationFunction activation = {};                 ///< Applied last.
  bool use_bias = true;                               ///< Whether there is a bias.
  Initializer kernel_initializer = "glorot_uniform";  ///< The first value of the kernel.
  Initializer bias_initializer = "zeros";             ///< The first value of the bias.
  Regularizer kernel_regularizer = {};                ///< The penalty for the kernel.
  Regularizer bias_regularizer = {};                  ///< The penalty for the bias.
  Constraint kernel_constraint = {};                  ///< Projects the kernel after each update.
  Constraint bias_constraint = {};                    ///< Projects the bias after each update.
};

/// The transpose of a convolution, with a kernel of (window..., filters, channels).
class ConvTranspose : public Convolution<ConvTransposeLayerOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  ConvTranspose(int rank, const Options& options, const LayerOptions& common);

 private:
  std::int64_t add_kernels(std::int64_t channels) override;
  Tensor convolve(const Tensor& input) const override;
};

using Conv1DTranspose = WithRank<ConvTranspose, 1>;  ///< For sequences.
using Conv2DTranspose = WithRank<ConvTranspose, 2>;  ///< For images.
using Conv3DTranspose = WithRank<ConvTranspose, 3>;  ///< For volumes.

/// Options of the depthwise convolutions.
struct DepthwiseConvLayerOptions {
  Ints kernel_size = {};                      ///< The size of a window; required.
  Ints strides = 1;                           ///< The step between windows.
  std::string padding = "valid";              ///< Or "same".
  std::int64_t depth_multiplier = 1;          ///< Output channels for each input channel.
  std::string data_format = "channels_last";  ///< Or "channels_first", which is slower.
  Ints dilation_rate = 1;                     ///< The step between the taps of a window.
  ActivationFunction activation = {};         ///< Applied last.
  bool use_bias = true;                       ///< Whether there is a bias.
  Initializer depthwise_initializer =
      "glorot_uniform";                    ///< The first value of the depthwise kernel.
  Initializer bias_initializer = "zeros";  ///< The first value of the bias.
  Regularizer depthwise_regularizer = {};  ///< The penalty for the depthwise kernel.
  Regularizer bias_regularizer = {};       ///< The penalty for the bias.
  Constraint depthwise_constraint = {};    ///< Projects the depthwise kernel after each update.
  Constraint bias_constraint = {};         ///< Projects the bias after each update.
};

/// Convolves each channel on its own, with a kernel of (window..., channels, multiplier).
class DepthwiseConv : public Convolution<DepthwiseConvLayerOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  DepthwiseConv(int rank, const Options& options, const LayerOptions& common);

 private:
  std::int64_t add_kernels(std::int64_t channels) override;
  Tensor convolve(const Tensor& input) const override;
};

using DepthwiseConv1D = WithRank<DepthwiseConv, 1>;  ///< For sequences.
using DepthwiseConv2D = WithRank<DepthwiseConv, 2>;  ///< For images.

/// Options of the separable convolutions.
struct SeparableConvLayerOptions {
  std::int64_t filters = 0;                   ///< The channels of the output; required.
  Ints kernel_size = {};                      ///< The size of a window; required.
  Ints strides = 1;                           ///< The step between windows.
  std::string padding = "valid";              ///< Or "same".
  std::string data_format = "channels_last";  ///< Or "channels_first", which is slower.
  Ints dilation_rate = 1;                     ///< The step between the taps of a window.
  std::int64_t depth_multiplier = 1;          ///< Output channels for each input channel.
  ActivationFunction activation = {};         ///< Applied last.
  bool use_bias = true;                       ///< Whether there is a bias.
  Initializer depthwise_initializer =
      "glorot_uniform";  ///< The first value of the depthwise kernel.
  Initializer pointwise_initializer =
      "glorot_uniform";                    ///< The first value of the pointwise kernel.
  Initializer bias_initializer = "zeros";  ///< The first value of the bias.
  Regularizer depthwise_regularizer = {};  ///< The penalty for the depthwise kernel.
  Regularizer pointwise_regularizer = {};  ///< The penalty for the pointwise kernel.
  Regularizer bias_regularizer = {};       ///< The penalty for the bias.
  Constraint depthwise_constraint = {};    ///< Projects the depthwise kernel after each update.
  Constraint pointwise_constraint = {};    ///< Projects the pointwise kernel after each update.
  Constraint bias_constraint = {};         ///< Projects the bias after each update.
};

/// A depthwise convolution, and then one with a window of 1 that mixes the channels.
class SeparableConv : public Convolution<SeparableConvLayerOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  SeparableConv(int rank, const Options& options, const LayerOptions& common);

 private:
  std::int64_t add_kernels(std::int64_t channels) override;
  Tensor convolve(const Tensor& input) const override;

  Variable pointwise_kernel_;
};

using SeparableConv1D = WithRank<SeparableConv, 1>;  ///< For sequences.
using SeparableConv2D = WithRank<SeparableConv, 2>;  ///< For images.

}  // namespace cornu
