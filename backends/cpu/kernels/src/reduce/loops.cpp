#include "reduce/loops.h"

#include <limits>

#include "type_dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reduce/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

template <ReduceOp kReduceOp>
constexpr float kIdentity =
    kReduceOp == ReduceOp::sum ? 0 : (kReduceOp == ReduceOp::max ? -kInfinity : kInfinity);

template <ReduceOp kReduceOp>
HWY_INLINE Vec combine(Vec a, Vec b) {
  if constexpr (kReduceOp == ReduceOp::sum) return a + b;
  return kReduceOp == ReduceOp::max ? maximum(a, b) : minimum(a, b);
}

template <ReduceOp kReduceOp>
HWY_INLINE float across_lanes(Vec x) {
  if constexpr (kReduceOp == ReduceOp::sum) return lane_sum(x);
  if (!hn::AllTrue(Floats(), hn::Eq(x, x))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(kReduceOp == ReduceOp::max ? hn::MaxOfLanes(Floats(), x)
                                                : hn::MinOfLanes(Floats(), x));
}

// Four accumulators hide the latency of an addition.
template <ReduceOp kReduceOp, typename Lanes>
HWY_INLINE Vec reduce_vectors(const float* x, std::int64_t count, std::int64_t stride,
                              Lanes lanes) {
  Vec a = splat(kIdentity<kReduceOp>);
  std::int64_t i = 0;
  if (count >= 4) {
    Vec b = a;
    Vec c = a;
    Vec d = a;
    for (; i + 4 <= count; i += 4) {
      a = combine<kReduceOp>(a, lanes.load(x + i * stride));
      b = combine<kReduceOp>(b, lanes.load(x + (i + 1) * stride));
      c = combine<kReduceOp>(c, lanes.load(x + (i + 2) * stride));
      d = combine<kReduceOp>(d, lanes.load(x + (i + 3) * stride));
    }
    a = combine<kReduceOp>(combine<kReduceOp>(a, b), combine<kReduceOp>(c, d));
  }
  for (; i < count; ++i) a = combine<kReduceOp>(a, lanes.load(x + i * stride));
  return a;
}

template <ReduceOp kReduceOp>
void reduce_rows(const void* input, std::int64_t count, std::int64_t width, std::int64_t stride,
                 void* output) {
  const std::int64_t vectors = count / kLanes;
  const FirstLanes rest{count % kLanes};
  for (std::int64_t j = 0; j < width; ++j) {
    const float* const row = static_cast<const float*>(input) + j * stride;
    Vec total = reduce_vectors<kReduceOp>(row, vectors, kLanes, AllLanes());
    if (rest.count > 0) {
      total = combine<kReduceOp>(total,
                                 rest.pad(rest.load(row + vectors * kLanes), kIdentity<kReduceOp>));
    }
    static_cast<float*>(output)[j] = across_lanes<kReduceOp>(total);
  }
}

template <ReduceOp kReduceOp>
void reduce_columns(const void* input, std::int64_t count, std::int64_t width, std::int64_t stride,
                    void* output) {
  for_each_vector(width, [&](std::int64_t j, auto lanes) CORNU_INLINE_LAMBDA {
    lanes.store(
        reduce_vectors<kReduceOp>(static_cast<const float*>(input) + j, count, stride, lanes),
        static_cast<float*>(output) + j);
  });
}

}  // namespace

const ReduceLoops* vector_loops(ReduceOp op) {
  static constexpr ReduceLoops kLoops[] = {
      {reduce_rows<ReduceOp::sum>, reduce_columns<ReduceOp::sum>},
      {reduce_rows<ReduceOp::max>, reduce_columns<ReduceOp::max>},
      {reduce_rows<ReduceOp::min>, reduce_columns<ReduceOp::min>}};
  return &kLoops[op == ReduceOp::sum ? 0 : (op == ReduceOp::max ? 1 : 2)];
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(vector_loops);

template <typename T, ReduceOp kReduceOp>
T reduce_line(const T* x, std::int64_t count, std::int64_t step) {
  if constexpr (kReduceOp == ReduceOp::sum || kReduceOp == ReduceOp::product) {
    Accumulator<T> total = kReduceOp == ReduceOp::sum ? 0 : 1;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<Accumulator<T>>(x[i * step]);
      total = kReduceOp == ReduceOp::sum ? total + value : total * value;
    }
    return static_cast<T>(total);
  } else {
    T best = x[0];
    for (std::int64_t i = 1; i < count; ++i) {
      const T value = x[i * step];
      if ((kReduceOp == ReduceOp::max ? value > best : value < best) || std::isnan(value))
        best = value;
    }
    return best;
  }
}

template <typename T, ReduceOp kReduceOp, bool kRows>
void scalar_loop(const void* input, std::int64_t count, std::int64_t width, std::int64_t stride,
                 void* output) {
  for (std::int64_t j = 0; j < width; ++j) {
    const T* const line = static_cast<const T*>(input) + (kRows ? j * stride : j);
    static_cast<T*>(output)[j] = reduce_line<T, kReduceOp>(line, count, kRows ? 1 : stride);
  }
}

template <typename T, ReduceOp kReduceOp>
constexpr ReduceLoops kScalarLoops = {scalar_loop<T, kReduceOp, true>,
                                      scalar_loop<T, kReduceOp, false>};

}  // namespace

ReduceLoops reduce_loops(ReduceOp op, Type type) {
  if (type == Type::float32 && op != ReduceOp::product) {
    return *HWY_DYNAMIC_DISPATCH(vector_loops)(op);
  }
  return with_number_type(type, [&]<typename T>(T) {
    static constexpr ReduceLoops kLoops[] = {
        kScalarLoops<T, ReduceOp::sum>, kScalarLoops<T, ReduceOp::product>,
        kScalarLoops<T, ReduceOp::max>, kScalarLoops<T, ReduceOp::min>};
    return kLoops[static_cast<int>(op)];
  });
}

}  // namespace cornu::kernels
#endif
