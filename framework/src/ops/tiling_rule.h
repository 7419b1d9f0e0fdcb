#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// How one use of an op runs on batch tiles: equal parts of its arrays along the first axis.
struct TilingRule {
  Flags tiles_input = {};   ///< Which inputs are cut. Each tile gets the others whole.
  Flags tiles_output = {};  ///< Which outputs are cut. The others are summed over the tiles.
  /// Whether the op is cheap and bound by memory, as elementwise ops, sums and copies are. Such an
  /// op is tiled only along with its neighbours.
  bool is_light = false;
  /// The most tiles for which the fixed cost of each stays negligible.
  std::int64_t max_tiles = INT64_MAX;
  /// For an op whose attribute holds its output's shape: the attribute for a tile's `output`.
  Attrs (*resize)(const Attrs& attrs, const Shape& output) = nullptr;
  /// Whether the op also treats the positions along axis 1 apart, as a pointwise convolution does.
  /// A large sample can then be cut into bands.
  bool cuts_samples = false;
};

/// The fewest rows for which a tile's work outweighs adding its weight gradient to the total.
inline constexpr std::int64_t kMinSummedRows = 384;

/// Tiles the arrays that have the rank and the first size of `batch`.
TilingRule tile_like(const Signature& signature, const Shape& batch);

/// `Op::tile` of a light op whose inputs are like its output, or broadcast along the batch.
std::optional<TilingRule> tile_elementwise(const Signature& signature);

/// The same for an op that treats each element apart.
std::optional<TilingRule> tile_per_element(const Signature& signature);

/// `Op::tile` of an op that treats each row of input 0 apart, along all axes but the last.
std::optional<TilingRule> tile_per_row(const Signature& signature);

/// `Op::tile` of an op that treats the samples of input 0 apart. Arrays of another rank are
/// weights, or their gradients.
std::optional<TilingRule> tile_per_sample(const Signature& signature);

}  // namespace cornu::detail
