#pragma once

#include <algorithm>
#include <cstdint>

#include "convolution/winograd/winograd.h"

// Finds the results of Winograd's method that are too inaccurate to keep. The transforms mix all
// pixels of a tile, so each output gets rounding errors in proportion to the whole tile, and any
// NaN in it. That is harmless while the output's own window is about as large as the rest. Sizes
// are compared as squared norms, which cost one multiply-add for each value and keep a NaN.

namespace cornu::kernels {

/// The greatest accepted ratio of a tile's squared norm to a window's: 64 in the norms.
inline constexpr float kMaxSquaredNormRatio = 4096;

/// Below this a squared norm may have lost terms to underflow.
inline constexpr float kMinSquaredNorm = 0x1p-100F;

/// Whether an output must be recomputed, given the squared norms of its `own` window and of the
/// `whole` tile. True if either is NaN.
inline bool needs_fallback(float own, float whole) {
  return !(own > std::max(whole / kMaxSquaredNormRatio, kMinSquaredNorm));
}

/// A rectangle of pixels, which may reach beyond its image.
struct Area {
  std::int64_t top;
  std::int64_t left;
  std::int64_t rows;
  std::int64_t columns;
};

/// The squared norm of each pixel in an area, up to one common factor. It is 0 only for a pixel
/// that is all zeros.
class SquaredNormMap {
 public:
  /// Measures into `memory`, which has two floats for each pixel. A channel counts by its
  /// `weights`.
  SquaredNormMap(const float* image, const TiledImages& grid, const Area& area,
                 const float* weights, float* memory);

  /// The sum over the area.
  float total() const { return total_; }

  /// The sum over the 3x3 window whose first pixel is at this row and column of the area.
  float window(std::int64_t row, std::int64_t column) const {
    return windows_[row * columns_ + column];
  }

  /// The sum over the 4x4 tile that starts there.
  float tile(std::int64_t row, std::int64_t column) const;

 private:
  const float* pixels_;
  const float* windows_;
  std::int64_t columns_;
  float total_;
};

/// Sets `weights` to the squared norm of each source channel of a kernel, so that a channel in
/// large units with small weights hides no other. Returns whether Winograd's method suits the
/// kernel: it is finite, and no filter has a tap far smaller than its others, as a masked filter
/// does.
///
/// `transposed` tells that the source's channels are the kernel's columns. `memory` has
/// 9 * (rows + columns) floats.
bool weigh_channels(const float* kernel, std::int64_t rows, std::int64_t columns, bool transposed,
                    float* weights, float* memory);

/// The most input or output channels in one block of a kernel's gradient.
inline constexpr std::int64_t kMaxBlockChannels = 64;

/// Estimates the rounding noise in each row and column of a block of a kernel's gradient, from the
/// squared norms of the tiles that were summed into it.
struct GradientNoise {
  /// Adds `count` tiles, which were transformed with their norms.
  void add(const WinogradTiles& windows, const WinogradTiles& grads, std::int64_t count);

  /// Whether the finished block, with these strides, is well above the noise. It is not if a masked
  /// loss has cancelled a huge pixel.
  bool is_negligible_in(const float* gradient, std::int64_t tap_step, std::int64_t row_step) const;

  std::int64_t rows;
  std::int64_t columns;
  float by_row[kMaxBlockChannels] = {};
  float by_column[kMaxBlockChannels] = {};
};

}  // namespace cornu::kernels
