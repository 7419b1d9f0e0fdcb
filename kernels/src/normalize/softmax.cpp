#include "cornu/kernels/softmax.h"

#include <cmath>

#include "cornu/kernels/thread_pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "normalize/softmax.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

// In every lane. It may lose a NaN, which comes back through the sum of the exponentials.
HWY_INLINE Vec largest_of(const float* row, std::int64_t classes) {
  Vec largest = splat(-kInfinity);
  for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
    largest = hn::Max(largest, lanes.pad(lanes.load(row + i), -kInfinity));
  });
  return hn::MaxOfLanes(Floats(), largest);
}

// log(sum(exp(row - largest))).
HWY_INLINE float log_sum_of(const float* row, std::int64_t classes, Vec largest) {
  Vec sum = splat(0);
  for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
    sum += lanes.pad(simd::exp(lanes.pad(lanes.load(row + i) - largest, 0)), 0);
  });
  return std::log(lane_sum(sum));
}

// Stores `mend(softmax, index)` for each vector of the row.
template <typename Mend>
HWY_INLINE void softmax_row(const float* row, std::int64_t classes, float* result,
                            const Mend& mend) {
  const Vec largest = largest_of(row, classes);
  Vec sum = splat(0);
  Vec tail = splat(0);  // Stays in a register: loading a partial store stalls.
  const std::int64_t whole = classes / kLanes * kLanes;
  for (std::int64_t i = 0; i < whole; i += kLanes) {
    const Vec power = simd::exp(load(row + i) - largest);
    store(power, result + i);
    sum += power;
  }
  const FirstLanes lanes{classes - whole};
  if (whole < classes)
    tail = lanes.pad(simd::exp(lanes.pad(lanes.load(row + whole) - largest, 0)), 0);
  const Vec scale = splat(1 / lane_sum(sum + tail));
  for (std::int64_t i = 0; i < whole; i += kLanes) {
    store(mend(load(result + i) * scale, i), result + i);
  }
  if (whole < classes) lanes.store(mend(tail * scale, whole), result + whole);
}

}  // namespace

void softmax_rows(Range rows, std::int64_t classes, const float* logits, float* result) {
  for (std::int64_t at = rows.begin * classes; at < rows.end * classes; at += classes) {
    softmax_row(logits + at, classes, result + at,
                [](Vec probability, std::int64_t) CORNU_INLINE_LAMBDA { return probability; });
  }
}

void log_softmax_rows(Range rows, std::int64_t classes, const float* logits, float* result) {
  for (std::int64_t at = rows.begin * classes; at < rows.end * classes; at += classes) {
    const Vec largest = largest_of(logits + at, classes);
    const Vec log_sum = splat(log_sum_of(logits + at, classes, largest));
    for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      lanes.store(lanes.load(logits + at + i) - largest - log_sum, result + at + i);
    });
  }
}

void softmax_gradient_rows(Range rows, std::int64_t classes, const float* probabilities,
                           const float* slope, float* result) {
  for (std::int64_t at = rows.begin * classes; at < rows.end * classes; at += classes) {
    Vec sum = splat(0);
    for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      sum = hn::MulAdd(lanes.load(probabilities + at + i), lanes.load(slope + at + i), sum);
    });
    const Vec expected = hn::SumOfLanes(Floats(), sum);
    for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      lanes.store(lanes.load(probabilities + at + i) * (lanes.load(slope + at + i) - expected),
                  result + at + i);
    });
  }
}

void crossentropy_rows(Range rows, std::int64_t classes, const std::int32_t* labels,
                       const float* logits, float* losses) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const float* const own = logits + row * classes;
    const Vec largest = largest_of(own, classes);
    losses[row] = log_sum_of(own, classes, largest) + (hn::GetLane(largest) - own[labels[row]]);
  }
}

void crossentropy_gradient_rows(Range rows, std::int64_t classes, const std::int32_t* labels,
                                const float* logits, const float* slope, float* result) {
  const auto lane_numbers = hn::Iota(Ints(), 0);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int32_t label = labels[row];
    const Vec weight = splat(slope[row]);
    softmax_row(logits + row * classes, classes, result + row * classes,
                [&](Vec probability, std::int64_t i) CORNU_INLINE_LAMBDA {
                  const auto lane = hn::Set(Ints(), static_cast<std::int32_t>(label - i));
                  const auto hit = hn::RebindMask(Floats(), hn::Eq(lane_numbers, lane));
                  return (probability - hn::IfThenElseZero(hit, splat(1))) * weight;
                });
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(softmax_rows);
HWY_EXPORT(log_softmax_rows);
HWY_EXPORT(softmax_gradient_rows);
HWY_EXPORT(crossentropy_rows);
HWY_EXPORT(crossentropy_gradient_rows);

template <typename Kernel, typename... Arrays>
void share_rows(Kernel kernel, std::int64_t rows, std::int64_t classes, Arrays... arrays) {
  constexpr std::int64_t kGrain = 1 << 13;
  constexpr std::int64_t kRowOverhead = 32;  // In elements: what the sums across lanes cost.
  parallel_for(rows, kGrain / (classes + kRowOverhead), [&](std::int64_t begin, std::int64_t end) {
    kernel({begin, end}, classes, arrays...);
  });
}

}  // namespace

void softmax(const float* logits, std::int64_t rows, std::int64_t classes, float* result) {
  share_rows(HWY_DYNAMIC_DISPATCH(softmax_rows), rows, classes, logits, result);
}

void log_softmax(const float* logits, std::int64_t rows, std::int64_t classes, float* result) {
  share_rows(HWY_DYNAMIC_DISPATCH(log_softmax_rows), rows, classes, logits, result);
}

void softmax_gradient(const float* probabilities, const float* slope, std::int64_t rows,
                      std::int64_t classes, float* result) {
  share_rows(HWY_DYNAMIC_DISPATCH(softmax_gradient_rows), rows, classes, probabilities, slope,
             result);
}

void sparse_crossentropy(const std::int32_t* labels, const float* logits, std::int64_t rows,
                         std::int64_t classes, float* losses) {
  share_rows(HWY_DYNAMIC_DISPATCH(crossentropy_rows), rows, classes, labels, logits, losses);
}

void sparse_crossentropy_gradient(const std::int32_t* labels, const float* logits,
                                  const float* slope, std::int64_t rows, std::int64_t classes,
                                  float* result) {
  share_rows(HWY_DYNAMIC_DISPATCH(crossentropy_gradient_rows), rows, classes, labels, logits, slope,
             result);
}

}  // namespace cornu::kernels
#endif
