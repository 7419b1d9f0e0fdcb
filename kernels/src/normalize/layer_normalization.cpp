#include <algorithm>
#include <cmath>

#include "cornu/kernels/normalization.h"
#include "cornu/kernels/thread_pool.h"
#include "product/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "normalize/layer_normalization.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

struct Statistics {
  Vec mean;
  Vec inverse;  // Of the standard deviation.
};

HWY_INLINE Statistics statistics_of(const float* row, std::int64_t channels, float epsilon) {
  const Vec count = splat(static_cast<float>(channels));
  Vec sum = splat(0);
  for_each_vector(channels, [&](std::int64_t i, auto lanes)
                                CORNU_INLINE_LAMBDA { sum += lanes.load(row + i); });
  const Vec mean = hn::SumOfLanes(Floats(), sum) / count;
  Vec square = splat(0);
  for_each_vector(channels, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
    const Vec distance = lanes.pad(lanes.load(row + i) - mean, 0);
    square = hn::MulAdd(distance, distance, square);
  });
  const float variance = lane_sum(square) / static_cast<float>(channels);
  return {mean, splat(1 / std::sqrt(variance + epsilon))};
}

}  // namespace

void normalize_rows(const float* input, Range rows, std::int64_t channels, const float* scale,
                    const float* offset, float epsilon, float* output) {
  for (std::int64_t at = rows.begin * channels; at < rows.end * channels; at += channels) {
    const Statistics row = statistics_of(input + at, channels, epsilon);
    for_each_vector(channels, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec normal = (lanes.load(input + at + i) - row.mean) * row.inverse;
      lanes.store(hn::MulAdd(normal, lanes.load(scale + i), lanes.load(offset + i)),
                  output + at + i);
    });
  }
}

// Adds to the gradients of the scale and the offset, which are padded to whole vectors. Taking the
// statistics again costs less than keeping them, since the row is in the cache anyway.
void differentiate_rows(const float* input, const float* slope, Range rows, std::int64_t channels,
                        const float* scale, float epsilon, NormalizationGradients gradients) {
  const Vec share = splat(1 / static_cast<float>(channels));
  for (std::int64_t at = rows.begin * channels; at < rows.end * channels; at += channels) {
    const Statistics row = statistics_of(input + at, channels, epsilon);
    Vec sum = splat(0);
    Vec moment = splat(0);
    for_each_vector(channels, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec normal = lanes.pad((lanes.load(input + at + i) - row.mean) * row.inverse, 0);
      const Vec value = lanes.load(slope + at + i);
      const Vec scaled = value * lanes.load(scale + i);
      sum += scaled;
      moment = hn::MulAdd(scaled, normal, moment);
      store(hn::MulAdd(value, normal, load(gradients.scale + i)), gradients.scale + i);
      store(value + load(gradients.offset + i), gradients.offset + i);
    });
    const Vec level = hn::SumOfLanes(Floats(), sum) * share;
    const Vec tilt = hn::SumOfLanes(Floats(), moment) * share * row.inverse;
    for_each_vector(channels, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec rest = hn::MulSub(lanes.load(slope + at + i), lanes.load(scale + i), level);
      const Vec distance = lanes.load(input + at + i) - row.mean;
      lanes.store(hn::NegMulAdd(distance, tilt, rest) * row.inverse, gradients.input + at + i);
    });
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(normalize_rows);
HWY_EXPORT(differentiate_rows);

constexpr std::int64_t kGrain = 1 << 13;

}  // namespace

LayerNormalization::LayerNormalization(std::int64_t rows, std::int64_t channels, double epsilon)
    : rows_(rows),
      channels_(channels),
      stride_(round_up(channels, kLineFloats)),
      epsilon_(static_cast<float>(epsilon)),
      parts_(parts_for(rows, divide_up(kGrain, channels))) {}

std::size_t LayerNormalization::scratch_bytes() const {
  return parts_ * 2 * stride_ * sizeof(float);
}

void LayerNormalization::forward(const float* input, const float* scale, const float* offset,
                                 float* output) const {
  run_parts(parts_, [&](int part) {
    HWY_DYNAMIC_DISPATCH(normalize_rows)
    (input, share_of(rows_, part, parts_), channels_, scale, offset, epsilon_, output);
  });
}

void LayerNormalization::backward(const float* input, const float* scale, const float* slope,
                                  const NormalizationGradients& gradients, void* scratch) const {
  auto* const partials = static_cast<float*>(scratch);
  run_parts(parts_, [&](int part) {
    float* const own = partials + part * 2 * stride_;
    std::fill_n(own, 2 * stride_, 0.0F);
    HWY_DYNAMIC_DISPATCH(differentiate_rows)
    (input, slope, share_of(rows_, part, parts_), channels_, scale, epsilon_,
     {.input = gradients.input, .scale = own, .offset = own + stride_});
  });
  const Tile& tile = current_tile();
  tile.add_up(partials, parts_, 2 * stride_, channels_, gradients.scale, Epilogue());
  tile.add_up(partials + stride_, parts_, 2 * stride_, channels_, gradients.offset, Epilogue());
}

}  // namespace cornu::kernels
#endif
