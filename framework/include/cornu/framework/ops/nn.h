#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

// The ops of neural networks. Images are (batch, 1 to 3 spatial axes, channels), and a single
// number among the options stands for every spatial axis.

namespace cornu {

/// Options of the convolutions.
struct ConvOptions {
  Ints strides = 1;               ///< The step between windows.
  std::string padding = "valid";  ///< "valid", "same", or for `conv` and 1 axis "causal".
  Ints dilation_rate = 1;         ///< The step between a window's taps.
};

/// Convolves with a kernel of (spatial..., input channels / groups, filters). Its shape gives the
/// number of groups.
Tensor conv(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

/// Convolves each channel on its own, with a kernel of (spatial..., channels, multiplier).
Tensor depthwise_conv(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

/// The transpose of `conv`, with a kernel of (spatial..., filters, input channels).
/// `output_padding`, if given, picks among the output sizes that `conv` maps to the input's.
Tensor conv_transpose(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {},
                      const Ints& output_padding = {});

/// Options of the poolings.
struct PoolOptions {
  Ints pool_size = 2;             ///< The size of a window.
  Ints strides = {};              ///< The step between windows; `pool_size` if empty.
  std::string padding = "valid";  ///< "valid" or "same".
};

/// The largest element of each window.
Tensor max_pool(const Tensor& x, const PoolOptions& options = {});

/// The mean of each window. Padding does not count.
Tensor average_pool(const Tensor& x, const PoolOptions& options = {});

/// The result of `normalize_batch`.
struct NormalizedBatch {
  Tensor output;    ///< The normalized, scaled and shifted input.
  Tensor mean;      ///< For each channel. No gradient flows through it.
  Tensor variance;  ///< For each channel, without Bessel's correction. Likewise.
};

/// Normalizes each channel of the last axis by its statistics over all other axes, as batch
/// normalization does in training. `scale` and `offset` may be undefined.
NormalizedBatch normalize_batch(const Tensor& x, const Tensor& scale, const Tensor& offset,
                                double epsilon = 1e-3);

/// Normalizes each line along `axis` by its own statistics. The vectors `gamma` and `beta`, which
/// then scale and shift it, may be undefined.
Tensor layer_normalization(const Tensor& x, const Tensor& gamma = {}, const Tensor& beta = {},
                           int axis = -1, double epsilon = 1e-7);

/// exp(x), scaled to sum to 1 along `axis`.
Tensor softmax(const Tensor& x, int axis = -1);

/// log(softmax(x)), without overflow.
Tensor log_softmax(const Tensor& x, int axis = -1);

/// The cross-entropy between `targets` and softmax(`logits`) over the last axis.
Tensor softmax_crossentropy(const Tensor& targets, const Tensor& logits);

/// The same for integer `labels`, which lack the last axis. One out of range throws `ValueError`.
Tensor sparse_softmax_crossentropy(const Tensor& labels, const Tensor& logits);

/// `depthwise_conv`, then `conv` with a kernel of (1..., channels * multiplier, filters).
Tensor separable_conv(const Tensor& x, const Tensor& depthwise_kernel,
                      const Tensor& pointwise_kernel, const ConvOptions& options = {});

/// The largest element of each of `output_size` windows along the spatial axes. Of n windows over s
/// elements, window k spans floor(k s / n) up to ceil((k + 1) s / n).
Tensor adaptive_max_pool(const Tensor& x, const Ints& output_size);

/// The mean of each of those windows.
Tensor adaptive_average_pool(const Tensor& x, const Ints& output_size);

}  // namespace cornu
