#include <algorithm>
#include <cmath>

#include "cornu/kernels/base.h"
#include "cornu/kernels/normalization.h"
#include "gemm/microkernels.h"
#include "grain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "normalization/batch_normalization.cpp"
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

// Sums (input - pivot) and its square. The pivot is the mean of the first few rows, so little
// cancels when the variance is computed from the sums.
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
void batch_norm_rows(const float* input, Range rows, std::int64_t channels, const float* mean,
                     const float* gain, const float* offset, const Epilogue& epilogue,
                     float* output) {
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
        store_with_epilogue(block, epilogue, output, places, channel, lanes);
      });
}

// Sums grad and grad * (input - mean).
void sum_grads(const float* input, const float* grad, Range rows, std::int64_t channels,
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
                                const Vec value = lanes.load(grad + at);
                                sum += value;
                                moment = hn::MulAdd(lanes.load(input + at) - center, value, moment);
                              }
                              store(load(sums + channel) + sum, sums + channel);
                              store(load(moments + channel) + moment, moments + channel);
                            });
}

// The input's gradient: result = gain * (grad - mean_grad - (input - mean) * slope).
void batch_norm_backward_rows(const float* input, const float* grad, Range rows,
                              std::int64_t channels, const float* mean, const float* gain,
                              const float* mean_grad, const float* slope, float* result) {
  for_each_column_piece(
      rows, channels,
      [=](auto piece, std::int64_t row, std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
        const Vec center = lanes.load(mean + channel);
        const Vec factor = lanes.load(gain + channel);
        const Vec constant = lanes.load(mean_grad + channel);
        const Vec linear = lanes.load(slope + channel);
        CORNU_UNROLL
        for (int r = 0; r < decltype(piece)::kSize; ++r) {
          const std::int64_t at = (row + r) * channels + channel;
          const Vec rest = hn::NegMulAdd(lanes.load(input + at) - center, linear,
                                         lanes.load(grad + at) - constant);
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
HWY_EXPORT(batch_norm_rows);
HWY_EXPORT(sum_grads);
HWY_EXPORT(batch_norm_backward_rows);

constexpr std::int64_t kGrain = 1 << 14;
// Float32 sums stay accurate over a block of this many rows. Blocks are added in float64.
constexpr std::int64_t kBlockRows = 1024;
// Each part's scratch, in per-channel arrays of floats: a block's three, and two float64 sums.
constexpr std::int64_t kBlockArrays = 3;
constexpr std::int64_t kPartArrays = kBlockArrays + 4;

}  // namespace

BatchNormalization::BatchNormalization(std::int64_t rows, std::int64_t channels, double epsilon)
    : rows_(rows),
      channels_(channels),
      stride_(round_up(channels, kLineFloats)),
      epsilon_(epsilon),
      parts_(parts_for(rows, divide_up(kGrain, channels))) {}

std::size_t BatchNormalization::scratch_bytes() const {
  return parts_ * kPartArrays * stride_ * sizeof(float);
}

// `sum(rows, floats, totals)` adds a block's two sums to its part's totals.
template <typename Sum>
void BatchNormalization::sum_blocks(double* sums, void* scratch, const Sum& sum) const {
  const auto floats_of = [&](int part) {
    return static_cast<float*>(scratch) + part * kPartArrays * stride_;
  };
  const auto totals_of = [&](int part) {
    return part == 0 ? sums : reinterpret_cast<double*>(floats_of(part) + kBlockArrays * stride_);
  };
  run_parts(parts_, [&](int part) {
    std::fill_n(totals_of(part), 2 * channels_, 0.0);
    const Range share = share_of(rows_, part, parts_);
    for (std::int64_t row = share.begin; row < share.end; row += kBlockRows) {
      sum(Range{row, std::min(row + kBlockRows, share.end)}, floats_of(part), totals_of(part));
    }
  });
  if (parts_ == 1) return;
  parallel_for(2 * channels_, kScalarStepsPerPart / parts_,
               [&](std::int64_t begin, std::int64_t end) {
                 for (int part = 1; part < parts_; ++part) {
                   const double* const totals = totals_of(part);
                   for (std::int64_t i = begin; i < end; ++i) sums[i] += totals[i];
                 }
               });
}

void BatchNormalization::forward_reduce(const float* input, double* sums, void* scratch) const {
  sum_blocks(sums, scratch, [&](Range rows, float* pivots, double* totals) {
    float* const distances = pivots + stride_;
    float* const squares = distances + stride_;
    HWY_DYNAMIC_DISPATCH(sum_moments)(input, rows, channels_, pivots, distances, squares);
    const auto count = static_cast<double>(rows.end - rows.begin);
    for (std::int64_t channel = 0; channel < channels_; ++channel) {
      const double pivot = pivots[channel];
      const double sum = distances[channel] + count * pivot;
      totals[channel] += sum;
      totals[channels_ + channel] += squares[channel] + pivot * (distances[channel] + sum);
    }
  });
}

void BatchNormalization::forward_finalize(const double* sums, const float* scale, float* mean,
                                          float* variance, float* gain) const {
  const auto count = static_cast<double>(rows_);
  for (std::int64_t channel = 0; channel < channels_; ++channel) {
    const double center = sums[channel] / count;
    const double central_moment =
        std::max(sums[channels_ + channel] / count - center * center, 0.0);
    mean[channel] = static_cast<float>(center);
    variance[channel] = static_cast<float>(central_moment);
    gain[channel] = static_cast<float>(scale[channel] / std::sqrt(central_moment + epsilon_));
  }
}

void BatchNormalization::forward_elementwise(const float* input, const float* mean,
                                             const float* gain, const float* offset,
                                             const Epilogue& epilogue, float* output) const {
  run_parts(parts_, [&](int part) {
    HWY_DYNAMIC_DISPATCH(batch_norm_rows)
    (input, share_of(rows_, part, parts_), channels_, mean, gain, offset, epilogue, output);
  });
}

void BatchNormalization::backward_reduce(const float* input, const float* grad, const float* mean,
                                         double* sums, void* scratch) const {
  sum_blocks(sums, scratch, [&](Range rows, float* grads, double* totals) {
    float* const moments = grads + stride_;
    HWY_DYNAMIC_DISPATCH(sum_grads)(input, grad, rows, channels_, mean, grads, moments);
    for (std::int64_t channel = 0; channel < channels_; ++channel) {
      totals[channel] += grads[channel];
      totals[channels_ + channel] += moments[channel];
    }
  });
}

void BatchNormalization::backward_finalize(const double* sums, const float* scale,
                                           const float* variance, float* factors,
                                           float* scale_gradient, float* offset_gradient) const {
  const auto count = static_cast<double>(rows_);
  for (std::int64_t channel = 0; channel < channels_; ++channel) {
    const double inverse = 1 / std::sqrt(variance[channel] + epsilon_);
    const double moment = sums[channels_ + channel] * inverse;
    factors[channel] = static_cast<float>(scale[channel] * inverse);
    factors[channels_ + channel] = static_cast<float>(sums[channel] / count);
    factors[2 * channels_ + channel] = static_cast<float>(moment * inverse / count);
    scale_gradient[channel] = static_cast<float>(moment);
    offset_gradient[channel] = static_cast<float>(sums[channel]);
  }
}

void BatchNormalization::backward_elementwise(const float* input, const float* grad,
                                              const float* mean, const float* factors,
                                              float* result) const {
  run_parts(parts_, [&](int part) {
    HWY_DYNAMIC_DISPATCH(batch_norm_backward_rows)
    (input, grad, share_of(rows_, part, parts_), channels_, mean, factors, factors + channels_,
     factors + 2 * channels_, result);
  });
}

// Between the stages, the first part's scratch holds the sums and what is found from them.

void BatchNormalization::forward(const float* input, const float* scale, const float* offset,
                                 float* output, float* mean, float* variance, void* scratch) const {
  auto* const gain = static_cast<float*>(scratch);
  auto* const sums = reinterpret_cast<double*>(gain + kBlockArrays * stride_);
  forward_reduce(input, sums, scratch);
  forward_finalize(sums, scale, mean, variance, gain);
  forward_elementwise(input, mean, gain, offset, {}, output);
}

void BatchNormalization::backward(const float* input, const float* scale, const float* mean,
                                  const float* variance, const float* grad,
                                  const NormalizationGradients& gradients, void* scratch) const {
  auto* const factors = static_cast<float*>(scratch);
  auto* const sums = reinterpret_cast<double*>(factors + kBlockArrays * stride_);
  backward_reduce(input, grad, mean, sums, scratch);
  backward_finalize(sums, scale, variance, factors, gradients.scale, gradients.offset);
  backward_elementwise(input, grad, mean, factors, gradients.input);
}

}  // namespace cornu::kernels
#endif
