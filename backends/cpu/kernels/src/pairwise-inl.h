// Pairwise summation for vector kernels. A float32 total that takes its terms one by one has an
// error that grows with their number; by halves, it grows with the logarithm of that.
//
// Included once for each target, so the guard toggles.
#if defined(CORNU_KERNELS_PAIRWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_KERNELS_PAIRWISE_INL_H
#undef CORNU_KERNELS_PAIRWISE_INL_H
#else
#define CORNU_KERNELS_PAIRWISE_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE::simd {

/// How many terms each lane adds one by one.
inline constexpr std::int64_t kLeafTerms = 128;

/// Sets `sums` to the terms in [begin, end), which `add` gets in pieces of `kLeaf`.
template <std::int64_t kLeaf, int kCount, typename Add>
HWY_NOINLINE void sum_halves(Vec (&sums)[kCount], std::int64_t begin, std::int64_t end,
                             const Add& add) {
  Vec own[kCount];
  for (int i = 0; i < kCount; ++i) own[i] = sums[i] = splat(0);
  if (end - begin <= kLeaf) {
    add(own, begin, end);
  } else {
    const std::int64_t middle = begin + ((end - begin) / 2 + kLeaf - 1) / kLeaf * kLeaf;
    Vec later[kCount];
    sum_halves<kLeaf>(sums, begin, middle, add);
    sum_halves<kLeaf>(later, middle, end, add);
    for (int i = 0; i < kCount; ++i) own[i] = later[i];
  }
  for (int i = 0; i < kCount; ++i) sums[i] += own[i];
}

/// Sets `sums` to `count` terms, of which `add(sums, begin, end)` adds a range. `add` should
/// capture by value: a short sum then stays in registers.
template <std::int64_t kLeaf = kLeafTerms, int kCount, typename Add>
HWY_INLINE void sum_pairwise(Vec (&sums)[kCount], std::int64_t count, const Add& add) {
  if (HWY_LIKELY(count <= kLeaf)) {
    for (int i = 0; i < kCount; ++i) sums[i] = splat(0);
    add(sums, 0, count);
  } else {
    Vec totals[kCount];
    sum_halves<kLeaf>(totals, 0, count, Add(add));
    for (int i = 0; i < kCount; ++i) sums[i] = totals[i];
  }
}

/// Like `sum_pairwise`, along a row of `count` floats. `add(sums, index, lanes)` adds one vector.
template <int kCount, typename Add>
HWY_INLINE void sum_along_row(Vec (&sums)[kCount], std::int64_t count, const Add& add) {
  sum_pairwise<kLeafTerms * kLanes>(
      sums, count,
      [add](Vec(&piece)[kCount], std::int64_t begin, std::int64_t end) CORNU_INLINE_LAMBDA {
        for_each_vector(end - begin, [&](std::int64_t i, auto lanes)
                                         CORNU_INLINE_LAMBDA { add(piece, begin + i, lanes); });
      });
}

/// The pairwise sum of a row, in every lane. `add(sum, index, lanes)` adds one vector.
template <typename Add>
HWY_INLINE Vec row_total(std::int64_t count, const Add& add) {
  Vec sum[1];
  sum_along_row(sum, count, [add](Vec(&piece)[1], std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
    add(piece[0], i, lanes);
  });
  return hn::SumOfLanes(Floats(), sum[0]);
}

/// The sum of the vectors `term(i)` for each i below `count`.
template <typename Term>
HWY_INLINE Vec sum_of_terms(std::int64_t count, const Term& term) {
  Vec sum[1];
  sum_pairwise(sum, count,
               [term](Vec(&piece)[1], std::int64_t begin, std::int64_t end) CORNU_INLINE_LAMBDA {
                 for (std::int64_t i = begin; i < end; ++i) piece[0] += term(i);
               });
  return sum[0];
}

}  // namespace cornu::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
