#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace cornu::base {

/// The window parameters along one spatial axis. Tap t of output position i reads input position i
/// * stride + t * dilation - padding, and is left out if there is no such position.
struct WindowAxis {
  std::int64_t input = 1;     ///< The input's length.
  std::int64_t output = 1;    ///< The output's length, which implies the padding at the end.
  std::int64_t size = 1;      ///< How many taps the window has.
  std::int64_t stride = 1;    ///< From one window to the next.
  std::int64_t dilation = 1;  ///< From one tap to the next.
  std::int64_t padding = 0;   ///< Positions before the input's first.

  /// Whether all fields are the same.
  bool operator==(const WindowAxis&) const = default;
};

/// A window over three spatial axes, outermost first. With fewer, the others keep their defaults.
struct Window {
  std::array<WindowAxis, 3> axes = {};  ///< Depth, height and width.

  /// Whether all axes are the same.
  bool operator==(const Window&) const = default;

  /// Positions in one input image.
  std::int64_t inputs() const { return axes[0].input * axes[1].input * axes[2].input; }
  /// Positions in one output image.
  std::int64_t outputs() const { return axes[0].output * axes[1].output * axes[2].output; }
  /// Taps in the whole window.
  std::int64_t taps() const { return axes[0].size * axes[1].size * axes[2].size; }
};

/// The sizes of a convolution. Input (batch, spatial..., input_channels) and kernel (taps...,
/// input_channels / groups, output_channels) give output (batch, spatial..., output_channels).
struct ConvolutionShape {
  std::int64_t batch = 1;            ///< How many images.
  Window window = {};                ///< The spatial sizes.
  std::int64_t input_channels = 1;   ///< A multiple of `groups`.
  std::int64_t output_channels = 1;  ///< A multiple of `groups`.
  std::int64_t groups = 1;           ///< Equal to both channel counts for a depthwise convolution.

  /// Whether each output pixel depends on the same input pixel alone, as in a matmul.
  bool is_pointwise() const {
    return groups == 1 && std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
             return axis.size == 1 && axis.stride == 1 && axis.padding == 0 &&
                    axis.input == axis.output;
           });
  }

  /// The multiplications and additions of one direct pass, for profiles.
  double flops() const {
    const std::int64_t terms = window.taps() * (input_channels / groups);
    return 2 * static_cast<double>(batch * window.outputs() * output_channels) *
           static_cast<double>(terms);
  }
};

/// Which of a convolution's three arrays to compute from the other two, which are `a` and `b`.
enum class ConvolutionPass : std::uint8_t {
  forward,          ///< From the input and the kernel.
  input_gradient,   ///< From the output's gradient and the kernel: a transposed convolution.
  kernel_gradient,  ///< From the input and the output's gradient. Has no epilogue.
};

/// The sizes of a pooling, whose input and output are (batch, spatial..., channels).
struct PoolingShape {
  std::int64_t batch = 1;     ///< How many images.
  Window window = {};         ///< Every window has a tap inside the input, and none is dilated.
  std::int64_t channels = 1;  ///< Pooled apart.
};

/// What a pooling computes from its `values`. The max passes find each window's argmax in `input`:
/// its first NaN, or else its first maximum. Padding never counts.
enum class PoolingPass : std::uint8_t {
  max,               ///< The value at each argmax. Max pooling passes the input as `values` too.
  max_gradient,      ///< Adds each value to its window's argmax, in an array like the input.
  average,           ///< The mean of each window.
  average_gradient,  ///< Spreads each value over its window, in an array like the input.
};

}  // namespace cornu::base
