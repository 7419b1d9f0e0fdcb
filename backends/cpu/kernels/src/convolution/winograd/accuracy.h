#pragma once

#include <algorithm>
#include <cstdint>

#include "convolution/winograd/winograd.h"

// Which results of Winograd's method can be trusted. Its transforms mix all the pixels of a tile,
// so each output gets rounding errors in proportion to the whole tile, and any NaN in it. That does
// no harm while the output's own window is about as large as the rest. Sizes are compared as
// energies: sums of squares, which cost one multiply-add each and keep a NaN.

namespace cornu::kernels {

/// How many times more energy may be mixed into a result than it has of its own: 64 in amplitude.
inline constexpr float kWidestRange = 4096;

/// Below this an energy may have lost terms to underflow.
inline constexpr float kLeastEnergy = 0x1p-100F;

/// Whether a window with the energy `own` is drowned by a tile with `whole`, or either is no
/// number.
inline bool is_drowned(float own, float whole) {
  return !(own > std::max(whole / kWidestRange, kLeastEnergy));
}

/// A rectangle of pixels, which may reach beyond its image.
struct Area {
  std::int64_t top;
  std::int64_t left;
  std::int64_t rows;
  std::int64_t columns;
};

/// The energy of each pixel in an area, up to one common factor. Only a blank pixel has 0.
class EnergyMap {
 public:
  /// Measures into `memory`, which has two floats for each pixel. A channel counts by its
  /// `weights`.
  EnergyMap(const float* image, const TiledImages& grid, const Area& area, const float* weights,
            float* memory);

  float total() const { return total_; }

  /// That of the 3x3 window whose first pixel is at this row and column of the area.
  float window(std::int64_t row, std::int64_t column) const {
    return windows_[row * columns_ + column];
  }

  /// Likewise that of a tile.
  float tile(std::int64_t row, std::int64_t column) const;

 private:
  const float* pixels_;
  const float* windows_;
  std::int64_t columns_;
  float total_;
};

/// Weighs each source channel of a kernel by its energy, so that a channel in large units with
/// small weights hides no other. Returns whether Winograd's method suits the kernel: it is finite,
/// and no filter has a tap that its others would drown, as a masked or a hand-made filter has.
///
/// `transposed` tells that the source's channels are the kernel's columns. `memory` has
/// 9 * (rows + columns) floats.
bool weigh_channels(const float* kernel, std::int64_t rows, std::int64_t columns, bool transposed,
                    float* weights, float* memory);

/// The most channels on either side of a patch of a kernel's gradient.
inline constexpr std::int64_t kLongestPatch = 64;

/// The energy that the tiles have mixed into each row and each column of such a patch.
struct PatchNoise {
  /// Adds `count` tiles, whose transforms have measured them.
  void add(const Spectrum& windows, const Spectrum& grads, std::int64_t count);

  /// Whether the finished patch, with these steps between its taps and its rows, stands out from
  /// that. It does not if a masked loss has cancelled a huge pixel.
  bool spares(const float* gradient, std::int64_t tap_step, std::int64_t row_step) const;

  std::int64_t rows;
  std::int64_t columns;
  float by_row[kLongestPatch] = {};
  float by_column[kLongestPatch] = {};
};

}  // namespace cornu::kernels
