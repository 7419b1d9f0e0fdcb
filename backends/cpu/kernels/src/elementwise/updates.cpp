#include "cornu/kernels/updates.h"

#include <algorithm>
#include <cstdint>

#include "cornu/kernels/base.h"
#include "grain.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elementwise/updates.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "simd_math-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

/// Loads and stores the same vector, whole or partial, of every array of an update.
template <bool kWhole>
struct Cursor {
  std::int64_t index;
  std::int64_t count;

  HWY_INLINE Vec read(const float* array) const {
    return kWhole ? load(array + index) : load_first(array + index, count);
  }
  HWY_INLINE void write(Vec value, float* array) const {
    kWhole ? store(value, array + index) : store_first(value, array + index, count);
  }
};

/// sqrt(x) to 2 ulp. On x86 an exact root would occupy the divider for twice as long as Adam's
/// division does, so this refines the estimate by one step of Newton's method.
HWY_INLINE Vec quick_sqrt(Vec x) {
#if HWY_TARGET <= HWY_AVX2
  const Vec inverse = hn::ApproximateReciprocalSqrt(x);
  const Vec root = x * inverse;
  const Vec refined = hn::MulAdd(hn::NegMulAdd(root, root, x), inverse * splat(0.5F), root);
  return hn::IfThenElse(hn::Eq(x + x, x), x, refined);  // Zero and infinity are their own roots.
#else
  return hn::Sqrt(x);
#endif
}

template <bool kWhole>
HWY_INLINE void update(Cursor<kWhole> at, AdamRule rule, const float* gradient, Updated weights,
                       Updated means, Updated variances) {
  const Vec g = at.read(gradient);
  const Vec w = at.read(weights.before);
  Vec m = at.read(means.before);
  Vec v = at.read(variances.before);
  m = hn::MulAdd(g - m, splat(rule.m_rate), m);
  v = hn::MulAdd(hn::MulSub(g, g, v), splat(rule.v_rate), v);
  at.write(m, means.after);
  at.write(v, variances.after);
  at.write(w - m * splat(rule.step) / (quick_sqrt(v) + splat(rule.epsilon)), weights.after);
}

template <bool kWhole>
HWY_INLINE void update(Cursor<kWhole> at, MomentumRule rule, const float* gradient, Updated weights,
                       Updated velocity) {
  const Vec push = at.read(gradient) * splat(-rule.rate);
  const Vec w = at.read(weights.before);
  const Vec a = hn::MulAdd(at.read(velocity.before), splat(rule.momentum), push);
  const Vec direction = rule.nesterov ? hn::MulAdd(a, splat(rule.momentum), push) : a;
  at.write(a, velocity.after);
  at.write(w + direction, weights.after);
}

template <typename... Arguments>
HWY_INLINE void update_range(Range range, Arguments... arguments) {
  std::int64_t i = range.begin;
  for (; i + kLanes <= range.end; i += kLanes) update(Cursor<true>{i, kLanes}, arguments...);
  if (i < range.end) update(Cursor<false>{i, range.end - i}, arguments...);
}

}  // namespace

void adam_range(Range range, const AdamRule& rule, const float* gradient, Updated weights,
                Updated m, Updated v) {
  update_range(range, rule, gradient, weights, m, v);
}

void momentum_range(Range range, const MomentumRule& rule, const float* gradient, Updated weights,
                    Updated velocity) {
  update_range(range, rule, gradient, weights, velocity);
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

/// Splits the work at cache lines, to avoid false sharing.
template <typename Body>
void for_each_share(std::int64_t count, int cost, const Body& body) {
  constexpr std::int64_t kLine = 16;
  parallel_for((count + kLine - 1) / kLine, kAdditionsPerPart / cost / kLine,
               [&](std::int64_t begin, std::int64_t end) {
                 body(Range{begin * kLine, std::min(end * kLine, count)});
               });
}

}  // namespace

HWY_EXPORT(adam_range);
HWY_EXPORT(momentum_range);

void adam_update(const AdamRule& rule, const float* gradient, Updated weights, Updated m, Updated v,
                 std::int64_t count) {
  for_each_share(count, /*cost=*/4, [&](Range range) {
    HWY_DYNAMIC_DISPATCH(adam_range)(range, rule, gradient, weights, m, v);
  });
}

void momentum_update(const MomentumRule& rule, const float* gradient, Updated weights,
                     Updated velocity, std::int64_t count) {
  for_each_share(count, /*cost=*/2, [&](Range range) {
    HWY_DYNAMIC_DISPATCH(momentum_range)(range, rule, gradient, weights, velocity);
  });
}

}  // namespace cornu::kernels
#endif
