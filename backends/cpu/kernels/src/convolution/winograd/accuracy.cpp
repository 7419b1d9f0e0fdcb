#include "convolution/winograd/accuracy.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gemm/microkernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convolution/winograd/accuracy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

template <bool kScales>
HWY_INLINE float squared_norm_of(const float* pixel, std::int64_t channels, const float* weights,
                                 float scale) {
  Vec sum = splat(0);
  Vec bits = splat(0);
  for_each_vector(channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
    Vec value = lanes.load(pixel + channel);
    if (kScales) value *= splat(scale);
    sum = hn::MulAdd(value * value, lanes.load(weights + channel), sum);
    bits = hn::Or(bits, value);
  });
  // Squares may underflow, yet only a pixel of zeros may give 0.
  const Vec least = splat(std::numeric_limits<float>::min());
  return lane_sum(sum + hn::IfThenZeroElse(hn::Eq(bits, splat(0)), least));
}

// A tile's squared norm over all its channels, in every lane.
HWY_INLINE Vec tile_squared_norm(const float* squared_norms, std::int64_t step,
                                 std::int64_t channels) {
  Vec sum = load(squared_norms);
  for (std::int64_t v = 1; v * kLanes < channels; ++v) sum += load(squared_norms + v * step);
  return hn::SumOfLanes(Floats(), sum);
}

HWY_INLINE void add_scaled(const float* squared_norms, std::int64_t step, std::int64_t channels,
                           Vec factor, float* sums) {
  for (std::int64_t v = 0; v * kLanes < channels; ++v) {
    store(hn::MulAdd(load(squared_norms + v * step), factor, load(sums + v * kLanes)),
          sums + v * kLanes);
  }
}

}  // namespace

float measure_area(const float* image, const TiledImages& grid, const Area& area,
                   const float* weights, float scale, float* squared_norms) {
  std::fill_n(squared_norms, area.rows * area.columns, 0.0F);
  const std::int64_t bottom = std::min(area.top + area.rows, grid.height);
  const std::int64_t right = std::min(area.left + area.columns, grid.width);
  float total = 0;
  for (std::int64_t y = std::max<std::int64_t>(area.top, 0); y < bottom; ++y) {
    for (std::int64_t x = std::max<std::int64_t>(area.left, 0); x < right; ++x) {
      const float* const pixel = image + (y * grid.width + x) * grid.channels;
      const float squared_norm = scale == 1
                                     ? squared_norm_of<false>(pixel, grid.channels, weights, scale)
                                     : squared_norm_of<true>(pixel, grid.channels, weights, scale);
      squared_norms[(y - area.top) * area.columns + x - area.left] = squared_norm;
      total += squared_norm;
    }
  }
  return total;
}

// Sums the window that starts at each of `count` pixels, in rows of `columns`.
void sum_windows(const float* pixels, std::int64_t count, std::int64_t columns, float* windows) {
  for_each_vector(count, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
    const auto line = [&](const float* at) CORNU_INLINE_LAMBDA {
      return lanes.load(at) + lanes.load(at + 1) + lanes.load(at + 2);
    };
    lanes.store(line(pixels + i) + line(pixels + i + columns) + line(pixels + i + 2 * columns),
                windows + i);
  });
}

// The squared norm of each row over all `taps`, and that of each tap's columns.
void measure_kernel(const float* kernel, int taps, std::int64_t rows, std::int64_t columns,
                    std::int64_t tap_step, std::int64_t row_step, float* by_row, float* by_column) {
  std::fill_n(by_column, taps * columns, 0.0F);
  for (std::int64_t row = 0; row < rows; ++row) {
    Vec sum = splat(0);
    for (int tap = 0; tap < taps; ++tap) {
      const float* const line = kernel + tap * tap_step + row * row_step;
      float* const sums = by_column + tap * columns;
      Vec own = splat(0);
      for_each_vector(columns, [&](std::int64_t column, auto lanes) CORNU_INLINE_LAMBDA {
        const Vec value = lanes.load(line + column);
        own = hn::MulAdd(value, value, own);
        lanes.store(hn::MulAdd(value, value, lanes.load(sums + column)), sums + column);
      });
      sum += own;
    }
    by_row[row] = lane_sum(sum);
  }
}

void add_noise(const WinogradTiles& windows, const WinogradTiles& grads, std::int64_t count,
               GradientNoise& noise) {
  const float* inputs = windows.data + kWinogradPoints * windows.point_step;
  const float* outputs = grads.data + kWinogradPoints * grads.point_step;
  for (std::int64_t tile = 0; tile < count; ++tile, inputs += kLanes, outputs += kLanes) {
    add_scaled(inputs, windows.vector_step, noise.rows,
               tile_squared_norm(outputs, grads.vector_step, noise.columns), noise.by_row);
    add_scaled(outputs, grads.vector_step, noise.columns,
               tile_squared_norm(inputs, windows.vector_step, noise.rows), noise.by_column);
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(measure_area);
HWY_EXPORT(sum_windows);
HWY_EXPORT(measure_kernel);
HWY_EXPORT(add_noise);

// Whether the squared norm of each row or column is well above its `share` of the noise. In
// ordinary training many channels are nearly dead, so it is enough if the upper quartile of the
// nonzero ones is.
bool exceed_noise(const float* squared_norms, const float* noise, std::int64_t count, float share) {
  float most_needed = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const float needed = noise[i] * (share / kMaxSquaredNormRatio);
    most_needed = std::max(most_needed, needed > squared_norms[i] ? needed : 0);
  }
  if (most_needed == 0) return true;
  const auto alive = std::count_if(squared_norms, squared_norms + count,
                                   [](float squared_norm) { return squared_norm > 0; });
  const auto enough = std::count_if(squared_norms, squared_norms + count, [&](float squared_norm) {
    return squared_norm >= most_needed;
  });
  return enough > 0 && 4 * enough >= alive;
}

bool are_finite(const float* numbers, std::int64_t count) {
  return std::all_of(numbers, numbers + count, [](float x) { return std::isfinite(x); });
}

}  // namespace

SquaredNormMap::SquaredNormMap(const float* image, const TiledImages& grid, const Area& area,
                               const float* weights, float* memory)
    : pixels_(memory), windows_(memory + area.rows * area.columns), columns_(area.columns) {
  total_ = HWY_DYNAMIC_DISPATCH(measure_area)(image, grid, area, weights, 1, memory);
  // The gradient of a sample that a model is sure of can be too small to square.
  constexpr float kBoost = 0x1p64F;
  if (total_ > 0 && total_ < 1 / kBoost) {
    total_ = HWY_DYNAMIC_DISPATCH(measure_area)(image, grid, area, weights, kBoost, memory);
  }
  HWY_DYNAMIC_DISPATCH(sum_windows)
  (memory, (area.rows - 2) * columns_ - 2, columns_, memory + area.rows * columns_);
}

float SquaredNormMap::tile(std::int64_t row, std::int64_t column) const {
  float sum = 0;
  for (std::int64_t r = row; r < row + kWinogradTile; ++r) {
    const float* const line = pixels_ + r * columns_ + column;
    sum += (line[0] + line[1]) + (line[2] + line[3]);
  }
  return sum;
}

bool weigh_channels(const float* kernel, std::int64_t rows, std::int64_t columns, bool transposed,
                    float* weights, float* memory) {
  float* const by_row = memory;
  float* const by_column = memory + kWinogradTaps * rows;
  const std::int64_t size = rows * columns;
  parallel_for(kWinogradTaps, 4 * kGemmGrain / size, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t tap = begin; tap < end; ++tap) {
      HWY_DYNAMIC_DISPATCH(measure_kernel)
      (kernel + tap * size, 1, rows, columns, 0, columns, by_row + tap * rows,
       by_column + tap * columns);
    }
  });
  const std::int64_t sources = transposed ? columns : rows;
  current_microkernels().reduce_partials(transposed ? by_column : by_row, kWinogradTaps, sources,
                                         sources, weights, Epilogue());
  const std::int64_t filters = transposed ? rows : columns;
  const float* const taps = transposed ? by_row : by_column;
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    float least = taps[filter];
    float most = least;
    for (int tap = 1; tap < kWinogradTaps; ++tap) {
      least = std::min(least, taps[tap * filters + filter]);
      most = std::max(most, taps[tap * filters + filter]);
    }
    if (most > std::max(least * kMaxSquaredNormRatio, kMinSquaredNorm)) return false;
  }
  return are_finite(weights, sources);
}

void GradientNoise::add(const WinogradTiles& windows, const WinogradTiles& grads,
                        std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(add_noise)(windows, grads, count, *this);
}

bool GradientNoise::is_negligible_in(const float* gradient, std::int64_t tap_step,
                                     std::int64_t row_step) const {
  if (!are_finite(by_row, rows) || !are_finite(by_column, columns)) return false;
  float row_norms[kMaxBlockChannels];
  float column_norms[kWinogradTaps * kMaxBlockChannels];
  HWY_DYNAMIC_DISPATCH(measure_kernel)
  (gradient, kWinogradTaps, rows, columns, tap_step, row_step, row_norms, column_norms);
  for (int tap = 0; tap < kWinogradTaps; ++tap) {
    if (!exceed_noise(column_norms + tap * columns, by_column, columns, 1.0F / kWinogradTaps)) {
      return false;
    }
  }
  return exceed_noise(row_norms, by_row, rows, 1);
}

}  // namespace cornu::kernels
#endif
