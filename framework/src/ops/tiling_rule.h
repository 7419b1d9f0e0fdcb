#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// How one use of an op runs on batch tiles: equal parts of its arrays along the first axis.
struct TilingRule {
  Flags tiles_input = {};   ///< Each tile gets the other inputs whole.
  Flags tiles_output = {};  ///< The other outputs add up over the tiles.
  /// Elementwise ops, sums and rearrangements, which belong wherever their neighbours are.
  bool is_light = false;
  /// With more tiles than this, the work for each that does not shrink with it would show.
  std::int64_t most_tiles = INT64_MAX;
  /// For attributes that hold the output's shape: those for a tile's `output`.
  Attrs (*resize)(const Attrs& attrs, const Shape& output) = nullptr;
};

/// How many rows a tile needs, to repay adding its gradient of some weights to the total.
inline constexpr std::int64_t kLeastSummedRows = 384;

/// Tiles the arrays that have the rank and the first size of `batch`.
TilingRule tile_like(const Signature& signature, const Shape& batch);

/// `Op::tile` of a light op whose inputs are like its output, or broadcast along the batch.
std::optional<TilingRule> tile_elementwise(const Signature& signature);

/// `Op::tile` of an op that treats the samples of input 0 apart. Arrays of another rank are
/// weights, or their gradients.
std::optional<TilingRule> tile_per_sample(const Signature& signature);

}  // namespace cornu::detail
