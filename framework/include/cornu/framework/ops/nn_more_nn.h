#pragma once

#include "cornu/framework/ops/nn.h"

namespace cornu {

/// `depthwise_conv`, then `conv` with a kernel of (1..., channels * multiplier, filters).
Tensor separable_conv(const Tensor& x, const Tensor& depthwise_kernel,
                      const Tensor& pointwise_kernel, const ConvOptions& options = {});

/// The largest element of each of `output_size` windows along the spatial axes. Of n windows over s
/// elements, window k spans floor(k s / n) up to ceil((k + 1) s / n).
Tensor adaptive_max_pool(const Tensor& x, const Ints& output_size);

/// The mean of each of those windows.
Tensor adaptive_average_pool(const Tensor& x, const Ints& output_size);

}  // namespace cornu
