#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

// Winograd's F(4x4, 3x3). A 6x6 input tile and a 3x3 kernel are each transformed to 36 points,
// multiplied point by point, and transformed back to a 4x4 output tile: 36 multiplications where
// the direct method takes 144. Summed over the channels, each point is one GEMM.

namespace cornu::kernels {

inline constexpr int kWinogradTile = 4;     ///< The side of an output tile.
inline constexpr int kWinogradTaps = 9;     ///< In a kernel.
inline constexpr int kWinogradPoints = 36;  ///< In a transformed tile.

/// Tiles or a kernel in the Winograd domain: one matrix for each point, laid out as (point, vector
/// of columns, row, lane). Rows are tiles, or a kernel's input channels. Columns are channels,
/// padded with zeros to whole vectors.
struct WinogradTiles {
  float* data = nullptr;
  std::int64_t point_step = 0;
  std::int64_t vector_step = 0;
};

/// Images under a grid of tiles, which are numbered row by row and image by image.
struct TiledImages {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  std::int64_t top = 0;   ///< The row of the first tile's first pixel; negative in the padding.
  std::int64_t left = 0;  ///< Likewise its column.
  std::int64_t tile_rows = 0;
  std::int64_t tile_columns = 0;
  const float* zeros = nullptr;  ///< As many as a row of an image has floats.
};

/// A bit for each tile of a block.
using TileSet = std::uint32_t;

/// The transforms of one instruction set. `images` points at the first channel to transform.
struct WinogradTransforms {
  using Transform = void (*)(const float* images, const TiledImages& grid, Range tiles,
                             std::int64_t channels, const WinogradTiles& to);

  /// Transforms all channels of the input tiles. Returns those whose outputs in `target` may be
  /// inaccurate, judged by squared norms in which each channel counts by its `weights`.
  TileSet (*transform_input)(const float* images, const TiledImages& grid,
                             const TiledImages& target, Range tiles, const float* weights,
                             const WinogradTiles& to);
  /// Transforms the tiles of an output's gradient: the transpose of `transform_output`.
  Transform transform_output_grad;
  /// The transforms for the kernel's gradient. They also store the squared norm of each channel of
  /// each tile, as a 37th point.
  Transform transform_input_with_norms;
  Transform transform_output_grad_with_norms;
  /// Transforms back to output tiles, and applies the epilogue.
  void (*transform_output)(const WinogradTiles& from, const TiledImages& grid, Range tiles,
                           std::int64_t channels, const Epilogue& epilogue, float* images);
  /// Adds to all channels of an input's gradient: the transpose of `transform_input`.
  void (*accumulate_input_grad)(const WinogradTiles& from, const TiledImages& grid, Range tiles,
                                float* images);

  /// Transforms `rows` vectors of a kernel. Tap t of row r is at taps[t * tap_step + r * row_step].
  void (*transform_kernel)(const float* taps, std::int64_t tap_step, std::int64_t row_step,
                           std::int64_t rows, const WinogradTiles& to);
  /// Writes a kernel's gradient, with these strides: the transpose of `transform_kernel`.
  void (*transform_kernel_grad)(const WinogradTiles& from, std::int64_t rows, std::int64_t columns,
                                float* kernel, std::int64_t tap_step, std::int64_t row_step);
};

/// The batched GEMMs of one instruction set.
struct WinogradGemms {
  /// c = a b for each point, in order: a point of c may overwrite an earlier one of a.
  void (*multiply)(const WinogradTiles& a, const WinogradTiles& b, const WinogradTiles& c,
                   std::int64_t rows, std::int64_t depth, std::int64_t vectors, bool prefetches_b);
  /// c = transpose(a) b, or c += that, for each point. c has a row for each padded column of a.
  void (*correlate)(const WinogradTiles& a, const WinogradTiles& b, const WinogradTiles& c,
                    std::int64_t a_vectors, std::int64_t depth, std::int64_t vectors,
                    bool accumulate);
};

/// The transforms that dispatch currently chooses.
const WinogradTransforms& current_winograd_transforms();

/// The GEMMs that dispatch currently chooses.
const WinogradGemms& current_winograd_gemms();

}  // namespace cornu::kernels
