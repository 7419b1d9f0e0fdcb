#include "array/folds.h"

#include <limits>

#include "array/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "array/folds.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

template <Fold kFold>
constexpr float kNeutral = kFold == Fold::sum ? 0 : (kFold == Fold::max ? -kInfinity : kInfinity);

template <Fold kFold>
HWY_INLINE Vec combine(Vec a, Vec b) {
  if constexpr (kFold == Fold::sum) return a + b;
  return kFold == Fold::max ? maximum(a, b) : minimum(a, b);
}

template <Fold kFold>
HWY_INLINE float across_lanes(Vec x) {
  if constexpr (kFold == Fold::sum) return lane_sum(x);
  if (!hn::AllTrue(Floats(), hn::Eq(x, x))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(kFold == Fold::max ? hn::MaxOfLanes(Floats(), x)
                                        : hn::MinOfLanes(Floats(), x));
}

// Four chains hide the latency of an addition.
template <Fold kFold, typename Lanes>
HWY_INLINE Vec fold_vectors(const float* x, std::int64_t count, std::int64_t stride, Lanes lanes) {
  Vec a = splat(kNeutral<kFold>);
  std::int64_t i = 0;
  if (count >= 4) {
    Vec b = a;
    Vec c = a;
    Vec d = a;
    for (; i + 4 <= count; i += 4) {
      a = combine<kFold>(a, lanes.load(x + i * stride));
      b = combine<kFold>(b, lanes.load(x + (i + 1) * stride));
      c = combine<kFold>(c, lanes.load(x + (i + 2) * stride));
      d = combine<kFold>(d, lanes.load(x + (i + 3) * stride));
    }
    a = combine<kFold>(combine<kFold>(a, b), combine<kFold>(c, d));
  }
  for (; i < count; ++i) a = combine<kFold>(a, lanes.load(x + i * stride));
  return a;
}

template <Fold kFold>
void fold_rows(const void* input, std::int64_t count, std::int64_t width, std::int64_t stride,
               void* output) {
  const std::int64_t vectors = count / kLanes;
  const FirstLanes rest{count % kLanes};
  for (std::int64_t j = 0; j < width; ++j) {
    const float* const row = static_cast<const float*>(input) + j * stride;
    Vec total = fold_vectors<kFold>(row, vectors, kLanes, AllLanes());
    if (rest.count > 0) {
      total = combine<kFold>(total, rest.pad(rest.load(row + vectors * kLanes), kNeutral<kFold>));
    }
    static_cast<float*>(output)[j] = across_lanes<kFold>(total);
  }
}

template <Fold kFold>
void fold_columns(const void* input, std::int64_t count, std::int64_t width, std::int64_t stride,
                  void* output) {
  for_each_vector(width, [&](std::int64_t j, auto lanes) CORNU_INLINE_LAMBDA {
    lanes.store(fold_vectors<kFold>(static_cast<const float*>(input) + j, count, stride, lanes),
                static_cast<float*>(output) + j);
  });
}

}  // namespace

const FoldLoops* vector_loops(Fold fold) {
  static constexpr FoldLoops kLoops[] = {{fold_rows<Fold::sum>, fold_columns<Fold::sum>},
                                         {fold_rows<Fold::max>, fold_columns<Fold::max>},
                                         {fold_rows<Fold::min>, fold_columns<Fold::min>}};
  return &kLoops[fold == Fold::sum ? 0 : (fold == Fold::max ? 1 : 2)];
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(vector_loops);

template <typename T, Fold kFold>
T fold_line(const T* x, std::int64_t count, std::int64_t step) {
  if constexpr (kFold == Fold::sum || kFold == Fold::product) {
    Accumulator<T> total = kFold == Fold::sum ? 0 : 1;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<Accumulator<T>>(x[i * step]);
      total = kFold == Fold::sum ? total + value : total * value;
    }
    return static_cast<T>(total);
  } else {
    T best = x[0];
    for (std::int64_t i = 1; i < count; ++i) {
      const T value = x[i * step];
      if ((kFold == Fold::max ? value > best : value < best) || std::isnan(value)) best = value;
    }
    return best;
  }
}

template <typename T, Fold kFold, bool kRows>
void plain_loop(const void* input, std::int64_t count, std::int64_t width, std::int64_t stride,
                void* output) {
  for (std::int64_t j = 0; j < width; ++j) {
    const T* const line = static_cast<const T*>(input) + (kRows ? j * stride : j);
    static_cast<T*>(output)[j] = fold_line<T, kFold>(line, count, kRows ? 1 : stride);
  }
}

template <typename T, Fold kFold>
constexpr FoldLoops kPlain = {plain_loop<T, kFold, true>, plain_loop<T, kFold, false>};

}  // namespace

FoldLoops fold_loops(Fold fold, Type type) {
  if (type == Type::float32 && fold != Fold::product) {
    return *HWY_DYNAMIC_DISPATCH(vector_loops)(fold);
  }
  return with_number_type(type, [&]<typename T>(T) {
    static constexpr FoldLoops kLoops[] = {kPlain<T, Fold::sum>, kPlain<T, Fold::product>,
                                           kPlain<T, Fold::max>, kPlain<T, Fold::min>};
    return kLoops[static_cast<int>(fold)];
  });
}

}  // namespace cornu::kernels
#endif
