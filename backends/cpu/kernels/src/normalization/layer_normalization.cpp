#include <algorithm>
#include <cmath>

#include "cornu/kernels/base.h"
#include "cornu/kernels/normalization.h"
#include "gemm/microkernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "normalization/layer_normalization.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "pairwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

struct Statistics {
  Vec mean;
  Vec rstd;  // 1 / standard deviation.
};

// A row's statistics, by the corrected two-pass algorithm (Chan, Golub and LeVeque, 1983). The
// deviations from the first mean add up to that mean's rounding error, so a constant row normalizes
// to exactly 0.
HWY_INLINE Statistics statistics_of(const float* row, std::int64_t channels, float epsilon) {
  const float inverse_count = 1 / static_cast<float>(channels);
  const Vec rough = splat(inverse_count) *
                    row_total(channels, [=](Vec& sum, std::int64_t i, auto lanes)
                                            CORNU_INLINE_LAMBDA { sum += lanes.load(row + i); });
  Vec sums[2];
  sum_along_row(sums, channels, [=](auto& piece, std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
    const Vec distance = lanes.pad(lanes.load(row + i) - rough, 0);
    piece[0] += distance;
    piece[1] = hn::MulAdd(distance, distance, piece[1]);
  });
  const float error = lane_sum(sums[0]) * inverse_count;
  const float variance = std::max(lane_sum(sums[1]) * inverse_count - error * error, 0.0F);
  return {rough + splat(error), splat(1 / std::sqrt(variance + epsilon))};
}

}  // namespace

void layer_norm_rows(const float* input, Range rows, std::int64_t channels, const float* scale,
                     const float* offset, float epsilon, float* output) {
  for (std::int64_t at = rows.begin * channels; at < rows.end * channels; at += channels) {
    const Statistics row = statistics_of(input + at, channels, epsilon);
    for_each_vector(channels, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec normal = (lanes.load(input + at + i) - row.mean) * row.rstd;
      lanes.store(hn::MulAdd(normal, lanes.load(scale + i), lanes.load(offset + i)),
                  output + at + i);
    });
  }
}

// Writes the input's gradient, and adds to those of the scale and the offset, which are padded to
// whole vectors. Recomputing the statistics costs less than saving them, since the row is cached.
void layer_norm_backward_rows(const float* input, const float* grad, Range rows,
                              std::int64_t channels, const float* scale, float epsilon,
                              NormalizationGradients gradients) {
  const Vec inverse_count = splat(1 / static_cast<float>(channels));
  for (std::int64_t at = rows.begin * channels; at < rows.end * channels; at += channels) {
    const Statistics row = statistics_of(input + at, channels, epsilon);
    Vec sums[2];
    sum_along_row(sums, channels, [=](auto& piece, std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec normal = lanes.pad((lanes.load(input + at + i) - row.mean) * row.rstd, 0);
      const Vec value = lanes.load(grad + at + i);
      const Vec scaled = value * lanes.load(scale + i);
      piece[0] += scaled;
      piece[1] = hn::MulAdd(scaled, normal, piece[1]);
      store(hn::MulAdd(value, normal, load(gradients.scale + i)), gradients.scale + i);
      store(value + load(gradients.offset + i), gradients.offset + i);
    });
    const Vec mean_grad = hn::SumOfLanes(Floats(), sums[0]) * inverse_count;
    const Vec slope = hn::SumOfLanes(Floats(), sums[1]) * inverse_count * row.rstd;
    for_each_vector(channels, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec rest = hn::MulSub(lanes.load(grad + at + i), lanes.load(scale + i), mean_grad);
      const Vec distance = lanes.load(input + at + i) - row.mean;
      lanes.store(hn::NegMulAdd(distance, slope, rest) * row.rstd, gradients.input + at + i);
    });
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(layer_norm_rows);
HWY_EXPORT(layer_norm_backward_rows);

constexpr std::int64_t kGrain = 1 << 13;

// How many partial sums the gradients of the scale and the offset have. Each adds at most
// `kMaxRows` rows, for accuracy, and each part has the same number.
int partials_for(std::int64_t rows, int parts) {
  constexpr std::int64_t kMaxRows = 256;
  return parts * static_cast<int>(divide_up(rows, parts * kMaxRows));
}

}  // namespace

LayerNormalization::LayerNormalization(std::int64_t rows, std::int64_t channels, double epsilon)
    : rows_(rows),
      channels_(channels),
      stride_(round_up(channels, kLineFloats)),
      epsilon_(static_cast<float>(epsilon)),
      parts_(parts_for(rows, divide_up(kGrain, channels))) {}

std::size_t LayerNormalization::scratch_bytes() const {
  return partials_for(rows_, parts_) * stride_ * 2 * sizeof(float);
}

void LayerNormalization::forward(const float* input, const float* scale, const float* offset,
                                 float* output) const {
  run_parts(parts_, [&](int part) {
    HWY_DYNAMIC_DISPATCH(layer_norm_rows)
    (input, share_of(rows_, part, parts_), channels_, scale, offset, epsilon_, output);
  });
}

void LayerNormalization::backward(const float* input, const float* scale, const float* grad,
                                  const NormalizationGradients& gradients, void* scratch) const {
  auto* const partials = static_cast<float*>(scratch);
  const int count = partials_for(rows_, parts_);
  run_parts(parts_, [&](int part) {
    for (int index = count / parts_ * part; index < count / parts_ * (part + 1); ++index) {
      float* const own = partials + index * stride_ * 2;
      std::fill_n(own, 2 * stride_, 0.0F);
      HWY_DYNAMIC_DISPATCH(layer_norm_backward_rows)
      (input, grad, share_of(rows_, index, count), channels_, scale, epsilon_,
       {.input = gradients.input, .scale = own, .offset = own + stride_});
    }
  });
  const Microkernels& ukernels = current_microkernels();
  ukernels.reduce_partials(partials, count, 2 * stride_, channels_, gradients.scale, Epilogue());
  ukernels.reduce_partials(partials + stride_, count, 2 * stride_, channels_, gradients.offset,
                           Epilogue());
}

}  // namespace cornu::kernels
#endif
