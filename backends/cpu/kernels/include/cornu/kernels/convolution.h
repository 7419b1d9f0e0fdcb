#pragma once

#include <cstdint>
#include <memory>

#include "cornu/kernels/product.h"
#include "cornu/kernels/type.h"
#include "cornu/kernels/window.h"

namespace cornu::kernels {

/// Input (batch, spatial..., input_channels) and kernel (taps..., input_channels / groups,
/// output_channels) give output (batch, spatial..., output_channels).
struct ConvolutionShape {
  std::int64_t batch = 1;            ///< How many images.
  Window window = {};                ///< The spatial sizes.
  std::int64_t input_channels = 1;   ///< A multiple of `groups`.
  std::int64_t output_channels = 1;  ///< A multiple of `groups`.
  std::int64_t groups = 1;           ///< Equal to both channel counts for a depthwise convolution.
};

/// Which of a convolution's three arrays to compute from the other two, which are `a` and `b`.
enum class ConvolutionPass : std::uint8_t {
  forward,          ///< From the input and the kernel.
  input_gradient,   ///< From the output's gradient and the kernel: a transposed convolution.
  kernel_gradient,  ///< From the input and the output's gradient. Has no epilogue.
};

/// The ways to compute a float32 pass.
enum class ConvolutionMethod : std::uint8_t {
  direct,    ///< Sums the terms as they are defined.
  winograd,  ///< For 3x3 windows: a quarter of the products, with about ten times the rounding.
};

/// The faster method for a pass. `packs_once` tells that one kernel serves many runs.
ConvolutionMethod choose_method(const ConvolutionShape& shape, ConvolutionPass pass,
                                bool packs_once = false);

/// Plans one float32 pass that takes the kernel packed, if it has a layout of its own for that.
std::unique_ptr<Product> plan_packed_convolution(const ConvolutionShape& shape,
                                                 ConvolutionPass pass, ConvolutionMethod method);

/// Plans one pass in float32, or in float64, which runs the plain reference.
std::unique_ptr<Product> plan_convolution(Type type, const ConvolutionShape& shape,
                                          ConvolutionPass pass);

}  // namespace cornu::kernels
