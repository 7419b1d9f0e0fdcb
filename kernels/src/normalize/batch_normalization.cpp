#include <algorithm>
#include <cmath>

#include "cornu/kernels/normalization.h"
#include "cornu/kernels/thread_pool.h"
#include "product/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "normalize/batch_normalization.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

// Per-channel arrays in the scratch are padded to whole vectors, so they need no partial accesses.

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

template <int kCount>
struct Rows {
  static constexpr int kSize = kCount;
};

// Calls `body(Rows<n>(), first_row, channel, lanes)`, so that what is kept for each channel is
// loaded once for several rows.
template <typename Body>
HWY_INLINE void for_each_column_piece(Range rows, std::int64_t channels, const Body& body) {
  constexpr int kTogether = 8;
  std::int64_t row = rows.begin;
  for (; row + kTogether <= rows.end; row += kTogether) {
    for_each_vector(channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
      body(Rows<kTogether>(), row, channel, lanes);
    });
  }
  for (; row < rows.end; ++row) {
    for_each_vector(channels, [&](std::int64_t channel, auto lanes)
                                  CORNU_INLINE_LAMBDA { body(Rows<1>(), row, channel, lanes); });
  }
}

}  // namespace

// Sums the distances from `pivot`, and their squares. The pivot is the mean of the first few rows,
// so little cancels when the variance is taken from the sums.
void sum_moments(const float* input, Range rows, std::int64_t channels, float* pivot, float* sums,
                 float* squares) {
  const std::int64_t samples = std::min<std::int64_t>(rows.end - rows.begin, 8);
  for_each_vector(channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
    const Vec first = lanes.load(input + rows.begin * channels + channel);
    Vec sum = splat(0);
    for (std::int64_t row = 1; row < samples; ++row) {
      sum += lanes.load(input + (rows.begin + row) * channels + channel) - first;
    }
    store(first + sum / splat(static_cast<float>(samples)), pivot + channel);
    store(splat(0), sums + channel);
    store(splat(0), squares + channel);
  });
  for_each_column_piece(
      rows, channels,
      [=](auto piece, std::int64_t row, std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
        const Vec center = load(pivot + channel);
        Vec sum = splat(0);
        Vec square = splat(0);
        CORNU_UNROLL
        for (int r = 0; r < decltype(piece)::kSize; ++r) {
          const Vec distance = lanes.load(input + (row + r) * channels + channel) - center;
          sum += distance;
          square = hn::MulAdd(distance, distance, square);
        }
        store(load(sums + channel) + sum, sums + channel);
        store(load(squares + channel) + square, squares + channel);
      });
}

// output = (input - mean) * gain + offset, and the epilogue.
void scale_rows(const float* input, Range rows, std::int64_t channels, const float* mean,
                const float* gain, const float* offset, const Epilogue& epilogue, float* output) {
  for_each_column_piece(
      rows, channels,
      [=](auto piece, std::int64_t row, std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
        constexpr int kRows = decltype(piece)::kSize;
        Vec block[kRows][1];
        std::int64_t places[kRows];
        CORNU_UNROLL
        for (int r = 0; r < kRows; ++r) {
          places[r] = (row + r) * channels;
          const Vec distance = lanes.load(input + places[r] + channel) - lanes.load(mean + channel);
          block[r][0] =
              hn::MulAdd(distance, lanes.load(gain + channel), lanes.load(offset + channel));
        }
        finish(block, epilogue, output, places, channel, lanes);
      });
}

// Sums the slope, and the slope times the distance from the mean.
void sum_slopes(const float* input, const float* slope, Range rows, std::int64_t channels,
                const float* mean, float* sums, float* moments) {
  std::fill_n(sums, round_up(channels, kLanes), 0.0F);
  std::fill_n(moments, round_up(channels, kLanes), 0.0F);
  for_each_column_piece(rows, channels,
                        [=](auto piece, std::int64_t row, std::int64_t channel, auto lanes)
                            CORNU_INLINE_LAMBDA {
                              const Vec center = lanes.load(mean + channel);
                              Vec sum = splat(0);
                              Vec moment = splat(0);
                              CORNU_UNROLL
                              for (int r = 0; r < decltype(piece)::kSize; ++r) {
                                const std::int64_t at = (row + r) * channels + channel;
                                const Vec value = lanes.load(slope + at);
                                sum += value;
                                moment = hn::MulAdd(lanes.load(input + at) - center, value, moment);
                              }
                              store(load(sums + channel) + sum, sums + channel);
                              store(load(moments + channel) + moment, moments + channel);
                            });
}

// result = gain * (slope - level - (input - mean) * tilt).
void project_slopes(const float* input, const float* slope, Range rows, std::int64_t channels,
                    const float* mean, const float* gain, const float* level, const float* tilt,
                    float* result) {
  for_each_column_piece(
      rows, channels,
      [=](auto piece, std::int64_t row, std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
        const Vec center = lanes.load(mean + channel);
        const Vec factor = lanes.load(gain + channel);
        const Vec constant = lanes.load(level + channel);
        const Vec linear = lanes.load(tilt + channel);
        CORNU_UNROLL
        for (int r = 0; r < decltype(piece)::kSize; ++r) {
          const std::int64_t at = (row + r) * channels + channel;
          const Vec rest = hn::NegMulAdd(lanes.load(input + at) - center, linear,
                                         lanes.load(slope + at) - constant);
          lanes.store(factor * rest, result + at);
        }
      });
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(sum_moments);
HWY_EXPORT(scale_rows);
HWY_EXPORT(sum_slopes);
HWY_EXPORT(project_slopes);

constexpr std::int64_t kGrain = 1 << 14;
// Float32 sums stay accurate over this many rows; the slices' sums are then joined in float64.
constexpr std::int64_t kSliceRows = 1024;
// Per-channel arrays in the scratch, for each slice and once more for the factors.
constexpr std::int64_t kArrays = 3;

}  // namespace

BatchNormalization::BatchNormalization(std::int64_t rows, std::int64_t channels, double epsilon)
    : rows_(rows),
      channels_(channels),
      stride_(round_up(channels, kLineFloats)),
      epsilon_(epsilon),
      parts_(parts_for(rows, divide_up(kGrain, channels))),
      slices_(static_cast<int>(divide_up(rows, parts_ * kSliceRows) * parts_)) {}

std::size_t BatchNormalization::scratch_bytes() const {
  return (slices_ + 1) * kArrays * stride_ * sizeof(float);
}

void BatchNormalization::forward(const float* input, const float* scale, const float* offset,
                                 const Epilogue& epilogue, float* output, float* mean,
                                 float* variance, void* scratch) const {
  auto* const gain = static_cast<float*>(scratch);
  const auto array = [&](int slice, int index) {
    return gain + ((slice + 1) * kArrays + index) * stride_;
  };
  run_parts(parts_, [&](int part) {
    for (int slice = part * (slices_ / parts_); slice < (part + 1) * (slices_ / parts_); ++slice) {
      HWY_DYNAMIC_DISPATCH(sum_moments)
      (input, share_of(rows_, slice, slices_), channels_, array(slice, 0), array(slice, 1),
       array(slice, 2));
    }
  });
  for (std::int64_t channel = 0; channel < channels_; ++channel) {
    // Moves every slice's sums to the first one's pivot.
    const double pivot = array(0, 0)[channel];
    double sum = 0;
    double square = 0;
    for (int slice = 0; slice < slices_; ++slice) {
      const Range rows = share_of(rows_, slice, slices_);
      const double shift = array(slice, 0)[channel] - pivot;
      const double own = array(slice, 1)[channel];
      const double moved = own + shift * static_cast<double>(rows.end - rows.begin);
      sum += moved;
      square += array(slice, 2)[channel] + shift * (own + moved);
    }
    const double distance = sum / static_cast<double>(rows_);
    const double spread = std::max(square / static_cast<double>(rows_) - distance * distance, 0.0);
    mean[channel] = static_cast<float>(pivot + distance);
    variance[channel] = static_cast<float>(spread);
    gain[channel] = static_cast<float>(scale[channel] / std::sqrt(spread + epsilon_));
  }
  run_parts(parts_, [&](int part) {
    HWY_DYNAMIC_DISPATCH(scale_rows)
    (input, share_of(rows_, part, parts_), channels_, mean, gain, offset, epilogue, output);
  });
}

void BatchNormalization::backward(const float* input, const float* scale, const float* mean,
                                  const float* variance, const float* slope,
                                  const NormalizationGradients& gradients, void* scratch) const {
  auto* const gain = static_cast<float*>(scratch);
  float* const level = gain + stride_;
  float* const tilt = level + stride_;
  const auto array = [&](int slice, int index) {
    return gain + ((slice + 1) * kArrays + index) * stride_;
  };
  run_parts(parts_, [&](int part) {
    for (int slice = part * (slices_ / parts_); slice < (part + 1) * (slices_ / parts_); ++slice) {
      HWY_DYNAMIC_DISPATCH(sum_slopes)
      (input, slope, share_of(rows_, slice, slices_), channels_, mean, array(slice, 0),
       array(slice, 1));
    }
  });
  for (std::int64_t channel = 0; channel < channels_; ++channel) {
    double sum = 0;
    double moment = 0;
    for (int slice = 0; slice < slices_; ++slice) {
      sum += array(slice, 0)[channel];
      moment += array(slice, 1)[channel];
    }
    const double inverse = 1 / std::sqrt(variance[channel] + epsilon_);
    gain[channel] = static_cast<float>(scale[channel] * inverse);
    level[channel] = static_cast<float>(sum / static_cast<double>(rows_));
    tilt[channel] = static_cast<float>(moment * inverse * inverse / static_cast<double>(rows_));
    gradients.scale[channel] = static_cast<float>(moment * inverse);
    gradients.offset[channel] = static_cast<float>(sum);
  }
  run_parts(parts_, [&](int part) {
    HWY_DYNAMIC_DISPATCH(project_slopes)
    (input, slope, share_of(rows_, part, parts_), channels_, mean, gain, level, tilt,
     gradients.input);
  });
}

}  // namespace cornu::kernels
#endif
