#include "cornu/kernels/softmax.h"

#include <algorithm>
#include <cmath>

#include "cornu/kernels/base.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "normalization/softmax.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "pairwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

// A row's maximum, in every lane. It may drop a NaN, which the sum of the exponentials restores.
HWY_INLINE Vec row_max(const float* row, std::int64_t classes) {
  Vec largest = splat(-kInfinity);
  for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
    largest = hn::Max(largest, lanes.pad(lanes.load(row + i), -kInfinity));
  });
  return hn::MaxOfLanes(Floats(), largest);
}

// log(sum(exp(row - largest))).
HWY_INLINE float shifted_logsumexp(const float* row, std::int64_t classes, Vec largest) {
  const Vec total =
      row_total(classes, [=](Vec& sum, std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
        sum += lanes.pad(simd::exp(lanes.pad(lanes.load(row + i) - largest, 0)), 0);
      });
  return std::log(hn::GetLane(total));
}

// Stores `post_op(softmax, index)` for each vector of the row.
template <typename PostOp>
HWY_INLINE void softmax_row(const float* row, std::int64_t classes, float* result,
                            const PostOp& post_op) {
  const Vec largest = row_max(row, classes);
  Vec tail = splat(0);  // Stays in a register: loading a partial store stalls.
  const std::int64_t whole = classes / kLanes * kLanes;
  const Vec sum = sum_of_terms(classes / kLanes, [=](std::int64_t vector) CORNU_INLINE_LAMBDA {
    const Vec power = simd::exp(load(row + vector * kLanes) - largest);
    store(power, result + vector * kLanes);
    return power;
  });
  const FirstLanes lanes{classes - whole};
  if (whole < classes)
    tail = lanes.pad(simd::exp(lanes.pad(lanes.load(row + whole) - largest, 0)), 0);
  const Vec scale = splat(1 / lane_sum(sum + tail));
  for (std::int64_t i = 0; i < whole; i += kLanes) {
    store(post_op(load(result + i) * scale, i), result + i);
  }
  if (whole < classes) lanes.store(post_op(tail * scale, whole), result + whole);
}

// The softmax of up to kLanes rows of few classes, transposed so that each row has a lane. One row
// to a vector would leave most lanes idle, and spend its time on horizontal sums.
class TransposedRows {
 public:
  static constexpr std::int64_t kMaxClasses = 12;

  static bool suit(Range rows, std::int64_t classes) {
    return classes <= kMaxClasses && rows.end - rows.begin >= 4;
  }

  // Loads the rows from `first` on, and computes exp(logit - row maximum).
  HWY_INLINE TransposedRows(const float* logits, std::int64_t first, std::int64_t end,
                            std::int64_t classes)
      : start_(first * classes), rows_(std::min(kLanes, end - first)), classes_(classes) {
    const auto last = hn::Set(Ints(), static_cast<std::int32_t>(rows_ - 1));
    const auto places =
        hn::Min(hn::Iota(Ints(), 0), last) * hn::Set(Ints(), static_cast<std::int32_t>(classes));
    for (std::int64_t i = 0; i < classes; ++i) {
      const Vec column = hn::GatherIndex(Floats(), logits + start_ + i, places);
      largest_ = hn::Max(largest_, column);
      store(column, columns_[i]);
    }
    for (std::int64_t i = 0; i < classes; ++i) {
      const Vec power = simd::exp(load(columns_[i]) - largest_);
      sum_ += power;
      store(power, columns_[i]);
    }
  }

  FirstLanes lanes() const { return {rows_}; }
  HWY_INLINE Vec largest() const { return largest_; }
  HWY_INLINE Vec log_sum() const { return simd::log(sum_); }

  // Stores `post_op(softmax, class)` for each class.
  template <typename PostOp>
  HWY_INLINE void store_softmax(float* result, const PostOp& post_op) {
    const Vec scale = splat(1) / sum_;
    for (std::int64_t i = 0; i < classes_; ++i) {
      store(post_op(load(columns_[i]) * scale, i), columns_[i]);
      float* const to = result + start_ + i;
      for (std::int64_t row = 0; row < rows_; ++row) to[row * classes_] = columns_[i][row];
    }
  }

 private:
  Vec largest_ = splat(-kInfinity);
  Vec sum_ = splat(0);
  float columns_[kMaxClasses][kLanes];
  std::int64_t start_;
  std::int64_t rows_;
  std::int64_t classes_;
};

}  // namespace

void softmax_rows(Range rows, std::int64_t classes, const float* logits, float* result) {
  const auto unchanged = [](Vec probability, std::int64_t)
                             CORNU_INLINE_LAMBDA { return probability; };
  for (; TransposedRows::suit(rows, classes); rows.begin += kLanes) {
    TransposedRows(logits, rows.begin, rows.end, classes).store_softmax(result, unchanged);
  }
  for (std::int64_t at = rows.begin * classes; at < rows.end * classes; at += classes) {
    softmax_row(logits + at, classes, result + at, unchanged);
  }
}

void log_softmax_rows(Range rows, std::int64_t classes, const float* logits, float* result) {
  for (std::int64_t at = rows.begin * classes; at < rows.end * classes; at += classes) {
    const Vec largest = row_max(logits + at, classes);
    const Vec log_sum = splat(shifted_logsumexp(logits + at, classes, largest));
    for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      lanes.store(lanes.load(logits + at + i) - largest - log_sum, result + at + i);
    });
  }
}

void softmax_gradient_rows(Range rows, std::int64_t classes, const float* probabilities,
                           const float* grad, float* result) {
  for (std::int64_t at = rows.begin * classes; at < rows.end * classes; at += classes) {
    const Vec expected =
        row_total(classes, [=](Vec& sum, std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
          sum = hn::MulAdd(lanes.load(probabilities + at + i), lanes.load(grad + at + i), sum);
        });
    for_each_vector(classes, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
      lanes.store(lanes.load(probabilities + at + i) * (lanes.load(grad + at + i) - expected),
                  result + at + i);
    });
  }
}

void crossentropy_rows(Range rows, std::int64_t classes, const std::int32_t* labels,
                       const float* logits, float* losses) {
  for (; TransposedRows::suit(rows, classes); rows.begin += kLanes) {
    const TransposedRows transposed(logits, rows.begin, rows.end, classes);
    float log_sums[kLanes];
    float largest[kLanes];
    store(transposed.log_sum(), log_sums);
    store(transposed.largest(), largest);
    for (std::int64_t i = 0, row = rows.begin; i < transposed.lanes().count; ++i, ++row) {
      losses[row] = log_sums[i] + (largest[i] - logits[row * classes + labels[row]]);
    }
  }
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const float* const own = logits + row * classes;
    const Vec largest = row_max(own, classes);
    losses[row] =
        shifted_logsumexp(own, classes, largest) + (hn::GetLane(largest) - own[labels[row]]);
  }
}

void crossentropy_gradient_rows(Range rows, std::int64_t classes, const std::int32_t* labels,
                                const float* logits, const float* grad, float* result) {
  for (; TransposedRows::suit(rows, classes); rows.begin += kLanes) {
    TransposedRows transposed(logits, rows.begin, rows.end, classes);
    const Vec weights = transposed.lanes().load(grad + rows.begin);
    std::int32_t own[kLanes] = {};
    std::copy_n(labels + rows.begin, transposed.lanes().count, own);
    const auto wanted = hn::LoadU(Ints(), own);
    transposed.store_softmax(result, [&](Vec probability, std::int64_t i) CORNU_INLINE_LAMBDA {
      const auto hit = hn::Eq(wanted, hn::Set(Ints(), static_cast<std::int32_t>(i)));
      return (probability - hn::IfThenElseZero(hn::RebindMask(Floats(), hit), splat(1))) * weights;
    });
  }
  const auto lane_numbers = hn::Iota(Ints(), 0);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int32_t label = labels[row];
    const Vec weight = splat(grad[row]);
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
void parallel_rows(Kernel kernel, std::int64_t rows, std::int64_t classes, Arrays... arrays) {
  constexpr std::int64_t kGrain = 1 << 13;
  // A row's fixed cost, in elements: its horizontal sums or, for few classes, the transpose.
  const std::int64_t overhead = std::min<std::int64_t>(32, 2 * classes) + 1;
  parallel_for(rows, kGrain / (classes + overhead), [&](std::int64_t begin, std::int64_t end) {
    kernel({begin, end}, classes, arrays...);
  });
}

}  // namespace

void softmax(const float* logits, std::int64_t rows, std::int64_t classes, float* result) {
  parallel_rows(HWY_DYNAMIC_DISPATCH(softmax_rows), rows, classes, logits, result);
}

void log_softmax(const float* logits, std::int64_t rows, std::int64_t classes, float* result) {
  parallel_rows(HWY_DYNAMIC_DISPATCH(log_softmax_rows), rows, classes, logits, result);
}

void softmax_gradient(const float* probabilities, const float* grad, std::int64_t rows,
                      std::int64_t classes, float* result) {
  parallel_rows(HWY_DYNAMIC_DISPATCH(softmax_gradient_rows), rows, classes, probabilities, grad,
                result);
}

void sparse_crossentropy(const std::int32_t* labels, const float* logits, std::int64_t rows,
                         std::int64_t classes, float* losses) {
  parallel_rows(HWY_DYNAMIC_DISPATCH(crossentropy_rows), rows, classes, labels, logits, losses);
}

void sparse_crossentropy_gradient(const std::int32_t* labels, const float* logits,
                                  const float* grad, std::int64_t rows, std::int64_t classes,
                                  float* result) {
  parallel_rows(HWY_DYNAMIC_DISPATCH(crossentropy_gradient_rows), rows, classes, labels, logits,
                grad, result);
}

}  // namespace cornu::kernels
#endif
