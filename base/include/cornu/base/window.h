#pragma once

#include <array>
#include <cstdint>

namespace cornu::kernels {

/// How a window slides along one spatial axis. Tap t of output position i reads input position
/// i * stride + t * dilation - padding, and is left out if there is no such position.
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

}  // namespace cornu::kernels
