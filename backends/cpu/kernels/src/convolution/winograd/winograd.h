#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

// Winograd's F(4x4, 3x3). A window of 6x6 pixels and a 3x3 kernel are each transformed to 36
// points, multiplied point by point, and transformed back to a tile of 4x4 pixels: 36 products
// where the direct way takes 144. Over the channels, each point's products are a matrix product.

namespace cornu::kernels {

inline constexpr int kWinogradTile = 4;
inline constexpr int kWinogradTaps = 9;
inline constexpr int kWinogradPoints = 36;

/// A matrix for each point, as (point, vector of columns, row, lane). Its rows are tiles, or a
/// kernel's input channels; its columns are channels, padded with zeros to whole vectors.
struct Spectrum {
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

/// The transforms in one instruction set. Images start at the first of `channels`.
struct WinogradTransforms {
  using Read = void (*)(const float* images, const TiledImages& grid, Range tiles,
                        std::int64_t channels, const Spectrum& to);

  /// Transforms the windows of all channels of an input. Returns the tiles in which some output
  /// in `target` may be drowned, when each channel's energy counts by its `weights`.
  TileSet (*read_windows)(const float* images, const TiledImages& grid, const TiledImages& target,
                          Range tiles, const float* weights, const Spectrum& to);
  /// Transforms the tiles of an output's gradient: the transpose of `write_tiles`.
  Read read_tiles;
  /// These two also store each channel's energy in each tile, as one more point.
  Read measure_windows;
  Read measure_tiles;
  /// Transforms back to the tiles of an output.
  void (*write_tiles)(const Spectrum& from, const TiledImages& grid, Range tiles,
                      std::int64_t channels, const Epilogue& epilogue, float* images);
  /// Adds to all channels of an input's gradient: the transpose of `read_windows`.
  void (*add_windows)(const Spectrum& from, const TiledImages& grid, Range tiles, float* images);

  /// Transforms `rows` vectors of a kernel. Tap t of row r is at taps[t * tap_step + r * row_step].
  void (*read_kernel)(const float* taps, std::int64_t tap_step, std::int64_t row_step,
                      std::int64_t rows, const Spectrum& to);
  /// The transpose of that, into a kernel with these steps between its taps and its rows.
  void (*write_kernel)(const Spectrum& from, std::int64_t rows, std::int64_t columns, float* kernel,
                       std::int64_t tap_step, std::int64_t row_step);
};

/// The products in one instruction set.
struct WinogradProducts {
  /// c = a b for each point, in order: a point of c may overwrite an earlier one of a.
  void (*multiply)(const Spectrum& a, const Spectrum& b, const Spectrum& c, std::int64_t rows,
                   std::int64_t depth, std::int64_t vectors);
  /// c = transpose(a) b, or c += that, for each point. c has a row for each padded column of a.
  void (*correlate)(const Spectrum& a, const Spectrum& b, const Spectrum& c, std::int64_t a_vectors,
                    std::int64_t depth, std::int64_t vectors, bool accumulate);
};

/// Those that dispatch currently chooses.
const WinogradTransforms& current_winograd_transforms();
const WinogradProducts& current_winograd_products();

}  // namespace cornu::kernels
