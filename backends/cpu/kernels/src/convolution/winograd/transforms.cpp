#include <algorithm>
#include <array>

#include "convolution/winograd/accuracy.h"
#include "convolution/winograd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convolution/winograd/transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

// Polynomials are evaluated at 0, ±a, ±b and infinity. These two have exact powers in float32, and
// give about a quarter of the rounding error of the textbook's 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;
// Lagrange's denominators, which the kernel's transform carries.
constexpr float kOver0 = 1 / (kA2 * kB2);
constexpr float kOverA = 1 / (2 * kA2 * (kA2 - kB2));
constexpr float kOverB = 1 / (2 * kB2 * (kB2 - kA2));

template <int kCount>
using Line = std::array<Vec, kCount>;

HWY_INLINE Vec plus(Vec x, float factor, Vec y) { return hn::MulAdd(splat(factor), y, x); }
HWY_INLINE Vec minus(Vec x, float factor, Vec y) { return hn::NegMulAdd(splat(factor), y, x); }

// The transforms along one axis.

HWY_INLINE Line<6> from_window(const Line<6>& d) {
  const Vec even_a = minus(d[4], kB2, d[2]);
  const Vec odd_a = minus(d[3], kB2, d[1]);
  const Vec even_b = minus(d[4], kA2, d[2]);
  const Vec odd_b = minus(d[3], kA2, d[1]);
  return {plus(minus(d[4], kA2 + kB2, d[2]), kA2 * kB2, d[0]),
          plus(even_a, kA, odd_a),
          minus(even_a, kA, odd_a),
          plus(even_b, kB, odd_b),
          minus(even_b, kB, odd_b),
          plus(minus(d[5], kA2 + kB2, d[3]), kA2 * kB2, d[1])};
}

HWY_INLINE Line<6> to_window(const Line<6>& m) {
  const Vec even_a = m[1] + m[2];
  const Vec odd_a = splat(kA) * (m[1] - m[2]);
  const Vec even_b = m[3] + m[4];
  const Vec odd_b = splat(kB) * (m[3] - m[4]);
  return {splat(kA2 * kB2) * m[0],
          minus(minus(splat(kA2 * kB2) * m[5], kB2, odd_a), kA2, odd_b),
          minus(minus(splat(-kA2 - kB2) * m[0], kB2, even_a), kA2, even_b),
          minus(odd_a + odd_b, kA2 + kB2, m[5]),
          m[0] + even_a + even_b,
          m[5]};
}

HWY_INLINE Line<4> to_tile(const Line<6>& m) {
  const Vec even_a = m[1] + m[2];
  const Vec odd_a = m[1] - m[2];
  const Vec even_b = m[3] + m[4];
  const Vec odd_b = m[3] - m[4];
  return {m[0] + even_a + even_b, plus(splat(kA) * odd_a, kB, odd_b),
          plus(splat(kA2) * even_a, kB2, even_b),
          plus(plus(m[5], kA2 * kA, odd_a), kB2 * kB, odd_b)};
}

HWY_INLINE Line<6> from_tile(const Line<4>& y) {
  const Vec even_a = plus(y[0], kA2, y[2]);
  const Vec odd_a = plus(y[1], kA2, y[3]);
  const Vec even_b = plus(y[0], kB2, y[2]);
  const Vec odd_b = plus(y[1], kB2, y[3]);
  return {y[0],
          plus(even_a, kA, odd_a),
          minus(even_a, kA, odd_a),
          plus(even_b, kB, odd_b),
          minus(even_b, kB, odd_b),
          y[3]};
}

HWY_INLINE Line<6> from_taps(const Line<3>& w) {
  const Vec even_a = splat(kOverA) * plus(w[0], kA2, w[2]);
  const Vec even_b = splat(kOverB) * plus(w[0], kB2, w[2]);
  return {splat(kOver0) * w[0],
          plus(even_a, kOverA * kA, w[1]),
          minus(even_a, kOverA * kA, w[1]),
          plus(even_b, kOverB * kB, w[1]),
          minus(even_b, kOverB * kB, w[1]),
          w[2]};
}

HWY_INLINE Line<3> to_taps(const Line<6>& s) {
  const Vec even_a = splat(kOverA) * (s[1] + s[2]);
  const Vec even_b = splat(kOverB) * (s[3] + s[4]);
  return {plus(even_a + even_b, kOver0, s[0]),
          plus(splat(kOverA * kA) * (s[1] - s[2]), kOverB * kB, s[3] - s[4]),
          plus(plus(s[5], kA2, even_a), kB2, even_b)};
}

template <int kCount, typename Element>
HWY_INLINE Line<kCount> line_of(const Element& element) {
  Line<kCount> line;
  CORNU_UNROLL
  for (int i = 0; i < kCount; ++i) line[i] = element(i);
  return line;
}

// Applies `kAxis` to each `column(i)` of a square and then to each row, for `take(i, row)`.
template <int kFrom, int kTo, Line<kTo> (*kAxis)(const Line<kFrom>&), typename Column,
          typename Take>
HWY_INLINE void transform(const Column& column, const Take& take) {
  Line<kTo> columns[kFrom];
  CORNU_UNROLL
  for (int c = 0; c < kFrom; ++c) columns[c] = kAxis(column(c));
  CORNU_UNROLL
  for (int r = 0; r < kTo; ++r) {
    take(r, kAxis(line_of<kFrom>([&](int c) CORNU_INLINE_LAMBDA { return columns[c][r]; })));
  }
}

// Calls `body(index, image's start, y, x)` for each tile, with the place of its first pixel.
template <typename Body>
HWY_INLINE void for_each_tile(const TiledImages& grid, Range tiles, const Body& body) {
  const std::int64_t image_floats = grid.height * grid.width * grid.channels;
  std::int64_t column = tiles.begin % grid.tile_columns;
  std::int64_t row = tiles.begin / grid.tile_columns % grid.tile_rows;
  std::int64_t image = tiles.begin / grid.tile_columns / grid.tile_rows * image_floats;
  for (std::int64_t index = 0; index < tiles.end - tiles.begin; ++index) {
    body(index, image, grid.top + row * kWinogradTile, grid.left + column * kWinogradTile);
    if (++column < grid.tile_columns) continue;
    column = 0;
    if (++row < grid.tile_rows) continue;
    row = 0;
    image += image_floats;
  }
}

HWY_INLINE bool is_inside(std::int64_t position, std::int64_t size) {
  return static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(size);
}

// Stores a row of points and moves on, which spares registers that 36 addresses would take.
HWY_INLINE void store_points(const Line<6>& row, float*& at, std::int64_t step) {
  CORNU_UNROLL
  for (int c = 0; c < 6; ++c, at += step) store(row[c], at);
}

HWY_INLINE Line<6> load_points(const float* at, std::int64_t step) {
  return line_of<6>([&](int r) CORNU_INLINE_LAMBDA { return load(at + r * step); });
}

// A tile's squared norm is kept in five zones: the four 2x2 quarters of its inner 4x4 pixels, and
// the rim. Each of the 16 windows covers one whole quarter, so a quarter's norm bounds it from
// below.
constexpr int kRim = 4;
using ZoneNorms = Line<kRim + 1>;

template <int kSize>
constexpr int zone_of(int row, int column) {
  constexpr int kMargin = (kSize - kWinogradTile) / 2;
  if (std::min(row, column) < kMargin || std::max(row, column) >= kSize - kMargin) return kRim;
  return (row - kMargin) / 2 * 2 + (column - kMargin) / 2;
}

HWY_INLINE Vec total_of(const ZoneNorms& zones) {
  return (zones[0] + zones[1]) + (zones[2] + zones[3]) + zones[kRim];
}

// Transforms the channels of one tile, and calls `measured(squared_norms, channel, lanes, next
// point)` for each vector of them.
template <int kSize, Line<6> (*kAxis)(const Line<kSize>&), typename Measured>
HWY_INLINE void transform_tile(const float* image, const TiledImages& grid, std::int64_t y,
                               std::int64_t x, std::int64_t channels, const WinogradTiles& to,
                               std::int64_t index, const Measured& measured) {
  const float* rows[kSize];
  CORNU_UNROLL
  for (int r = 0; r < kSize; ++r) {
    rows[r] =
        is_inside(y + r, grid.height) ? image + (y + r) * grid.width * grid.channels : grid.zeros;
  }
  const auto zero = [](int) CORNU_INLINE_LAMBDA { return splat(0); };
  for_each_vector(channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
    float* at = to.data + channel / kLanes * to.vector_step + index * kLanes;
    ZoneNorms squared_norms = line_of<kRim + 1>(zero);
    const auto column = [&](int c) CORNU_INLINE_LAMBDA {
      if (!is_inside(x + c, grid.width)) return line_of<kSize>(zero);
      const std::int64_t offset = (x + c) * grid.channels + channel;
      return line_of<kSize>([&](int r) CORNU_INLINE_LAMBDA {
        const Vec value = lanes.load(rows[r] + offset);
        Vec& squared_norm = squared_norms[zone_of<kSize>(r, c)];
        squared_norm = hn::MulAdd(value, value, squared_norm);
        return value;
      });
    };
    transform<kSize, 6, kAxis>(column, [&](int r, const Line<6>& row) CORNU_INLINE_LAMBDA {
      // Before the rows, which need the registers.
      if (r == 0) measured(squared_norms, channel, lanes, at + kWinogradPoints * to.point_step);
      store_points(row, at, to.point_step);
    });
  });
}

template <int kSize, Line<6> (*kAxis)(const Line<kSize>&), bool kMeasures>
void transform_tiles(const float* images, const TiledImages& shared, Range tiles,
                     std::int64_t channels, const WinogradTiles& transformed) {
  // Copies, which no store can change.
  const TiledImages grid = shared;
  const WinogradTiles to = transformed;
  const auto keep = [](const ZoneNorms& squared_norms, std::int64_t, auto, float* point)
                        CORNU_INLINE_LAMBDA {
                          if (kMeasures) store(total_of(squared_norms), point);
                        };
  for_each_tile(grid, tiles,
                [&](std::int64_t index, std::int64_t image, std::int64_t y, std::int64_t x)
                    CORNU_INLINE_LAMBDA {
                      transform_tile<kSize, kAxis>(images + image, grid, y, x, channels, to, index,
                                                   keep);
                    });
}

// A quick accuracy test that nearly all tiles pass: in each quarter, some lane is large enough
// beside the whole tile. `rows` and `columns` count the outputs from the tile's first to the
// image's end.
HWY_INLINE bool is_surely_accurate(const ZoneNorms& zones, std::int64_t rows,
                                   std::int64_t columns) {
  const Vec whole = hn::SumOfLanes(Floats(), total_of(zones));
  const Vec needed = at_least(whole * splat(1 / kMaxSquaredNormRatio), splat(kMinSquaredNorm));
  bool accurate = true;
  CORNU_UNROLL
  for (int quarter = 0; quarter < kRim; ++quarter) {
    const bool has_outputs = quarter / 2 * 2 < rows && quarter % 2 * 2 < columns;
    accurate =
        accurate && (!hn::AllFalse(Floats(), hn::Gt(zones[quarter], needed)) || !has_outputs);
  }
  return accurate;
}

TileSet transform_input(const float* images, const TiledImages& shared, const TiledImages& target,
                        Range tiles, const float* weights, const WinogradTiles& transformed) {
  const TiledImages grid = shared;
  const WinogradTiles to = transformed;
  TileSet suspect = 0;
  for_each_tile(
      grid, tiles,
      [&](std::int64_t index, std::int64_t image, std::int64_t y,
          std::int64_t x) CORNU_INLINE_LAMBDA {
        ZoneNorms zones = line_of<kRim + 1>([](int) CORNU_INLINE_LAMBDA { return splat(0); });
        const auto weigh = [&](const ZoneNorms& squared_norms, std::int64_t channel, auto lanes,
                               float*) CORNU_INLINE_LAMBDA {
          const Vec weight = lanes.load(weights + channel);
          CORNU_UNROLL
          for (int i = 0; i <= kRim; ++i) zones[i] = hn::MulAdd(squared_norms[i], weight, zones[i]);
        };
        transform_tile<6, from_window>(images + image, grid, y, x, grid.channels, to, index, weigh);
        if (!is_surely_accurate(zones, target.height - (y - grid.top),
                                target.width - (x - grid.left))) {
          suspect |= TileSet{1} << index;
        }
      });
  return suspect;
}

void transform_output(const WinogradTiles& transformed, const TiledImages& shared, Range tiles,
                      std::int64_t channels, const Epilogue& shared_epilogue, float* images) {
  const TiledImages grid = shared;
  const WinogradTiles from = transformed;
  const Epilogue epilogue = shared_epilogue;
  std::int64_t places[16];
  for (int i = 0; i < 16; ++i) places[i] = (i / 4 * grid.width + i % 4) * grid.channels;
  for_each_tile(grid, tiles,
                [&](std::int64_t index, std::int64_t image, std::int64_t y, std::int64_t x)
                    CORNU_INLINE_LAMBDA {
                      const std::int64_t corner = image + (y * grid.width + x) * grid.channels;
                      const std::int64_t height = std::min<std::int64_t>(grid.height - y, 4);
                      const std::int64_t width = std::min<std::int64_t>(grid.width - x, 4);
                      for (std::int64_t channel = 0; channel < channels; channel += kLanes) {
                        const float* const at =
                            from.data + channel / kLanes * from.vector_step + index * kLanes;
                        Vec pixels[16][1];
                        transform<6, 4, to_tile>(
                            [&](int c) CORNU_INLINE_LAMBDA {
                              return load_points(at + c * from.point_step, 6 * from.point_step);
                            },
                            [&](int r, const Line<4>& row) CORNU_INLINE_LAMBDA {
                              CORNU_UNROLL
                              for (int c = 0; c < 4; ++c) pixels[r * 4 + c][0] = row[c];
                            });
                        const Epilogue own = epilogue.from(corner + channel, channel);
                        float* const result = images + corner + channel;
                        if (height * width == 16 && channel + kLanes <= channels) {
                          store_with_epilogue(pixels, own, result, places, 0, AllLanes());
                          continue;
                        }
                        HWY_ALIGN float spilled[16 * kLanes];
                        CORNU_UNROLL
                        for (int i = 0; i < 16; ++i) store(pixels[i][0], spilled + i * kLanes);
                        for_each_vector(std::min(kLanes, channels - channel),
                                        [&](std::int64_t, auto lanes) CORNU_INLINE_LAMBDA {
                                          for (std::int64_t r = 0; r < height; ++r) {
                                            for (std::int64_t i = 4 * r; i < 4 * r + width; ++i) {
                                              store_with_epilogue(load(spilled + i * kLanes), own,
                                                                  result, places[i], 0, lanes);
                                            }
                                          }
                                        });
                      }
                    });
}

void accumulate_input_grad(const WinogradTiles& transformed, const TiledImages& shared, Range tiles,
                           float* images) {
  const TiledImages grid = shared;
  const WinogradTiles from = transformed;
  for_each_tile(
      grid, tiles,
      [&](std::int64_t index, std::int64_t image, std::int64_t y,
          std::int64_t x) CORNU_INLINE_LAMBDA {
        for_each_vector(grid.channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
          const float* const at = from.data + channel / kLanes * from.vector_step + index * kLanes;
          transform<6, 6, to_window>(
              [&](int c) CORNU_INLINE_LAMBDA {
                return load_points(at + c * from.point_step, 6 * from.point_step);
              },
              [&](int r, const Line<6>& row) CORNU_INLINE_LAMBDA {
                if (!is_inside(y + r, grid.height)) return;
                float* const line = images + image + (y + r) * grid.width * grid.channels + channel;
                CORNU_UNROLL
                for (int c = 0; c < 6; ++c) {
                  if (!is_inside(x + c, grid.width)) continue;
                  float* const pixel = line + (x + c) * grid.channels;
                  lanes.store(lanes.load(pixel) + row[c], pixel);
                }
              });
        });
      });
}

void transform_kernel(const float* taps, std::int64_t tap_step, std::int64_t row_step,
                      std::int64_t rows, const WinogradTiles& to) {
  const std::int64_t step = to.point_step;
  for (std::int64_t index = 0; index < rows; ++index) {
    float* at = to.data + index * kLanes;
    transform<3, 6, from_taps>(
        [&](int c) CORNU_INLINE_LAMBDA {
          return line_of<3>([&](int r) CORNU_INLINE_LAMBDA {
            return load(taps + (r * 3 + c) * tap_step + index * row_step);
          });
        },
        [&](int, const Line<6>& row) CORNU_INLINE_LAMBDA { store_points(row, at, step); });
  }
}

void transform_kernel_grad(const WinogradTiles& from, std::int64_t rows, std::int64_t columns,
                           float* kernel, std::int64_t tap_step, std::int64_t row_step) {
  const std::int64_t step = from.point_step;
  for_each_vector(columns, [&](std::int64_t column, auto lanes) CORNU_INLINE_LAMBDA {
    for (std::int64_t row = 0; row < rows; ++row) {
      const float* const at = from.data + column / kLanes * from.vector_step + row * kLanes;
      float* const to = kernel + row * row_step + column;
      transform<6, 3, to_taps>(
          [&](int c) CORNU_INLINE_LAMBDA { return load_points(at + c * step, 6 * step); },
          [&](int r, const Line<3>& taps) CORNU_INLINE_LAMBDA {
            CORNU_UNROLL
            for (int c = 0; c < 3; ++c) lanes.store(taps[c], to + (r * 3 + c) * tap_step);
          });
    }
  });
}

}  // namespace

const WinogradTransforms* winograd_transforms() {
  static constexpr WinogradTransforms kTransforms{transform_input,
                                                  transform_tiles<4, from_tile, false>,
                                                  transform_tiles<6, from_window, true>,
                                                  transform_tiles<4, from_tile, true>,
                                                  transform_output,
                                                  accumulate_input_grad,
                                                  transform_kernel,
                                                  transform_kernel_grad};
  return &kTransforms;
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(winograd_transforms);

const WinogradTransforms& current_winograd_transforms() {
  return *HWY_DYNAMIC_DISPATCH(winograd_transforms)();
}

}  // namespace cornu::kernels
#endif
