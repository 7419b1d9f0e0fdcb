#include "cornu/layers/equalization.h"

#include <array>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "preprocessing/images.h"
#include "preprocessing/intervals.h"

namespace cornu {

CORNU_FIELDS(EqualizationOptions, value_range, bins, data_format)
CORNU_FIELDS(ClaheOptions, value_range, clip_limit, tile_grid_size, data_format)

namespace {

using Clahe = ContrastLimitedAdaptiveHistogramEqualization;

constexpr int kLevels = 256;
constexpr int kTopLevel = kLevels - 1;
/// These two bound the histograms that a config can ask for.
constexpr int kMaxBins = 1 << 16;
constexpr int kMaxTilesPerSide = 256;

/// `images` in 32 bits or more, with `range` mapped to that of 8-bit values.
Tensor to_levels(const Tensor& images, const Interval& range) {
  return detail::from_range(cast(images, promote(images.dtype(), DType::float32)), range,
                            kTopLevel);
}

/// The place of each value in histograms of (channels, `bins`), flattened.
Tensor bin_of(const Tensor& values, int bins) {
  // The second clip is for NaN, which passes the first.
  const Tensor bin = clip(cast(clip(values, 0, bins - 1), DType::int32), 0, bins - 1);
  return arange(values.dim(-1)) * bins + bin;
}

/// How often each element of `shape` occurs among the flat `places`.
Tensor count_places(const Tensor& places, const Shape& shape, DType dtype) {
  const Tensor flat = reshape(places, {places.size()});
  return cast(reshape(segment_sum(ones_like(flat), flat, shape.size()), shape), dtype);
}

/// The new level of each bin: the share of the counts up to it, beyond the `darkest` ones.
Tensor equalizing_table(const Tensor& cumulative, const Tensor& darkest) {
  const Tensor rest = max(cumulative, -1, true) - darkest;
  const Tensor table = divide_no_nan((cumulative - darkest) * kTopLevel, rest);
  return reshape(clip(table, 0, kTopLevel), {table.size()});
}

Tensor equalize(const Tensor& levels, int bins) {
  const Tensor places = bin_of(levels * (bins - 1) / kTopLevel, bins);
  const Tensor counts = count_places(places, {levels.dim(-1), bins}, levels.dtype());
  const Tensor cumulative = cumsum(counts, -1);
  const Tensor total = max(cumulative, -1, true);
  const Tensor darkest = min(where(cumulative > 0, cumulative, total), -1, true);
  const Tensor is_flat = squeeze(equal(darkest, total), -1);
  return where(is_flat, levels, gather(round(equalizing_table(cumulative, darkest)), places));
}

/// A tile along one axis for each pixel, and how much that tile counts there.
struct TileWeights {
  Tensor tile;
  Tensor weight;
};

/// The two tiles along `axis` whose centres are nearest to each pixel.
std::array<TileWeights, 2> nearest_tiles(const Tensor& levels, int axis, std::int64_t side,
                                         std::int64_t tiles) {
  const Tensor position =
      (cast(detail::positions_along(levels, axis), levels.dtype()) - side / 2.0) / side;
  const Tensor before = floor(position);
  const auto tile = [&](const Tensor& x) { return cast(clip(x, 0, tiles - 1), DType::int32); };
  return {{{tile(before), 1 - (position - before)}, {tile(before + 1), position - before}}};
}

Tensor equalize_tiles(const Tensor& levels, const Ints& grid, double clip_limit) {
  const std::int64_t height = (levels.dim(1) + grid[0] - 1) / grid[0];
  const std::int64_t width = (levels.dim(2) + grid[1] - 1) / grid[1];
  const Shape histograms = {levels.dim(0), grid[0], grid[1], levels.dim(3), kLevels};
  const auto place = [&](const Tensor& bins, const Tensor& row, const Tensor& column) {
    const Tensor tile = (detail::positions_along(bins, 0) * grid[0] + row) * grid[1] + column;
    return tile * (levels.dim(3) * kLevels) + bins;
  };

  const Tensor bins = bin_of(levels, kLevels);
  const Tensor padded =
      pad(bins,
          {{0, 0}, {0, height * grid[0] - bins.dim(1)}, {0, width * grid[1] - bins.dim(2)}, {0, 0}},
          "symmetric");
  Tensor counts =
      count_places(place(padded, floor_divide(detail::positions_along(padded, 1), height),
                         floor_divide(detail::positions_along(padded, 2), width)),
                   histograms, levels.dtype());
  if (clip_limit > 0) {
    const Tensor clipped = minimum(counts, clip_limit * height * width / kLevels);
    counts = clipped + mean(counts - clipped, -1, true);
  }
  const Tensor cumulative = cumsum(counts, -1);
  const Tensor table = equalizing_table(cumulative, min(cumulative, -1, true));

  Tensor result = zeros_like(levels);
  for (const TileWeights& row : nearest_tiles(levels, 1, height, grid[0])) {
    for (const TileWeights& column : nearest_tiles(levels, 2, width, grid[1])) {
      result += gather(table, place(bins, row.tile, column.tile)) * (row.weight * column.weight);
    }
  }
  return result;
}

ClaheOptions with_both_sides(ClaheOptions options) {
  options.tile_grid_size = detail::per_axis("tile_grid_size", options.tile_grid_size, 2);
  return options;
}

}  // namespace

Equalization::Equalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  detail::require_value_range(options.value_range);
  detail::require_between("bins", options.bins, 1, kMaxBins);
}

Tensor Equalization::call(const Tensor& input) {
  const Options& o = options();
  return detail::augment_images(
      input, o.data_format, compute_dtype(), training(), [&](const Tensor& images) {
        const Tensor levels = equalize(to_levels(images, o.value_range), o.bins);
        return detail::to_range(levels, o.value_range, kTopLevel);
      });
}

// No autocast: rounding to 16 bits would move pixels between bins.
Clahe::ContrastLimitedAdaptiveHistogramEqualization(const Options& options,
                                                    const LayerOptions& common)
    : LayerWith(with_both_sides(options), common, {.autocast = false}) {
  detail::require_value_range(options.value_range);
  for (const std::int64_t tiles : options.tile_grid_size) {
    detail::require_between("tile_grid_size", tiles, 1, kMaxTilesPerSide);
  }
}

Tensor Clahe::call(const Tensor& input) {
  const Options& o = options();
  return detail::on_images(input, o.data_format, input.dtype(), [&](const Tensor& images) {
    const Tensor levels =
        equalize_tiles(to_levels(images, o.value_range), o.tile_grid_size, o.clip_limit);
    return cast(detail::to_range(levels, o.value_range, kTopLevel), images.dtype());
  });
}

void detail::add_equalization_layers(BuiltinLayers& layers) {
  layers.add<Equalization>("Equalization", read_image_layer<Equalization>);
  layers.add<Clahe>("ContrastLimitedAdaptiveHistogramEqualization", read_image_layer<Clahe>);
}

}  // namespace cornu
