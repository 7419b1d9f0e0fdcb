// SIMD building blocks: loops with a partial last vector, blocks of accumulators, and the epilogue.
//
// Included once for each target, so the guard toggles.
#if defined(CORNU_KERNELS_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_KERNELS_LANES_INL_H
#undef CORNU_KERNELS_LANES_INL_H
#else
#define CORNU_KERNELS_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "cornu/kernels/gemm.h"
#include "simd_math-inl.h"

#ifndef CORNU_UNROLL
// An array of vectors stays in registers only if every loop over it is unrolled.
#define CORNU_UNROLL _Pragma("GCC unroll 16")
// A lambda does not inherit its function's instruction set.
#define CORNU_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))
#endif

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE::simd {

/// How many vector registers there are.
inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16;

HWY_INLINE void prefetch(const float* address) { __builtin_prefetch(address); }

/// Walks through memory from within a loop, and prefetches it into the L2 cache.
struct Prefetcher {
  const float* next = nullptr;
  std::int64_t step = 0;

  HWY_INLINE void advance() {
    __builtin_prefetch(next, 0, 2);
    next += step;
  }
};

/// An optimization barrier. It keeps the compiler from strength-reducing one counter into several,
/// for which there are no registers.
template <typename T>
HWY_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

/// sum += a * b, in the sum's own register. In an unrolled loop g++ otherwise moves the
/// accumulators between registers, and spills them if there are only 16.
HWY_INLINE void multiply_add_in_place(Vec& sum, Vec a, Vec b) {
#if HWY_TARGET == HWY_AVX2
  asm("vfmadd231ps %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

/// Whether a GEMM one vector wide should broadcast two floats at a time. Intel's AVX-512 cores do
/// one broadcast in a cycle, which feeds only one of their two FMA units.
#define CORNU_PAIRS (HWY_TARGET <= HWY_AVX3)

#if CORNU_PAIRS
/// from[0] in the even lanes, and from[1] in the odd ones.
HWY_INLINE Vec splat_pair(const float* from) {
  double pair;
  __builtin_memcpy(&pair, from, sizeof pair);
  return hn::BitCast(Floats(), hn::Set(hn::Repartition<double, Floats>(), pair));
}

/// Adds a[r][0] * first + a[r][1] * second to each row's accumulators, which stay interleaved until
/// `join_pairs`.
template <int kRows, typename Row>
HWY_INLINE void add_pair(Vec (&sums)[kRows][2], const Row& a, Vec first, Vec second) {
  const Vec low = hn::InterleaveLower(Floats(), first, second);
  const Vec high = hn::InterleaveUpper(Floats(), first, second);
  CORNU_UNROLL
  for (int r = 0; r < kRows; ++r) {
    const Vec pair = splat_pair(a(r));
    sums[r][0] = hn::MulAdd(pair, low, sums[r][0]);
    sums[r][1] = hn::MulAdd(pair, high, sums[r][1]);
  }
}

/// The row of results that `add_pair` has accumulated.
HWY_INLINE Vec join_pairs(const Vec (&sums)[2]) {
  return Vec{_mm512_shuffle_ps(sums[0].raw, sums[1].raw, 0x88)} +
         Vec{_mm512_shuffle_ps(sums[0].raw, sums[1].raw, 0xDD)};
}
#endif

/// Accesses whole vectors.
struct AllLanes {
  HWY_INLINE Vec load(const float* from) const { return simd::load(from); }
  HWY_INLINE void store(Vec value, float* to) const { simd::store(value, to); }
  HWY_INLINE Vec pad(Vec value, float /*filler*/) const { return value; }
};

/// Accesses the first `count` lanes of vectors; the others load as zero.
struct FirstLanes {
  std::int64_t count;

  HWY_INLINE Vec load(const float* from) const { return load_first(from, count); }
  HWY_INLINE void store(Vec value, float* to) const { store_first(value, to, count); }
  HWY_INLINE Vec pad(Vec value, float filler) const {
    return hn::IfThenElse(hn::FirstN(Floats(), count), value, splat(filler));
  }
};

/// Calls `body(index, lanes)` for each vector of a row, with AllLanes or, at its end, FirstLanes.
template <typename Body>
HWY_INLINE void for_each_vector(std::int64_t count, const Body& body) {
  std::int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) body(index, AllLanes());
  if (index < count) body(index, FirstLanes{count - index});
}

/// Calls `body(r, v)` for each place in a block of registers.
template <int kRows, int kVectors, typename Body>
HWY_INLINE void for_each_register(const Body& body) {
  CORNU_UNROLL
  for (int r = 0; r < kRows; ++r) {
    CORNU_UNROLL
    for (int v = 0; v < kVectors; ++v) body(r, v);
  }
}

/// Accesses a row of `kVectors` vectors, of which the last may be partial.
template <int kVectors, typename Lanes>
struct RowLanes {
  Lanes last;

  HWY_INLINE Vec load(const float* row, int v) const {
    return v + 1 < kVectors ? simd::load(row + v * kLanes) : last.load(row + v * kLanes);
  }
  HWY_INLINE void store(Vec value, float* row, int v) const {
    v + 1 < kVectors ? simd::store(value, row + v * kLanes) : last.store(value, row + v * kLanes);
  }
};

/// Adds `rows[r] + column` of `array` to row r of a block. `last` is for each row's last vector.
template <int kRows, int kVectors, typename Lanes>
HWY_INLINE void add_rows(Vec (&block)[kRows][kVectors], const float* array,
                         const std::int64_t* rows, std::int64_t column, Lanes last) {
  const RowLanes<kVectors, Lanes> lanes{last};
  for_each_register<kRows, kVectors>([&](int r, int v) CORNU_INLINE_LAMBDA {
    block[r][v] += lanes.load(array + rows[r] + column, v);
  });
}

/// Applies the epilogue to a block of accumulators, and stores row r at `result + rows[r] +
/// column`.
template <int kRows, int kVectors, typename Lanes>
HWY_INLINE void store_with_epilogue(Vec (&block)[kRows][kVectors], const Epilogue& epilogue,
                                    float* result, const std::int64_t* rows, std::int64_t column,
                                    Lanes last) {
  const RowLanes<kVectors, Lanes> lanes{last};
  if (const float* bias = epilogue.bias) {
    for_each_register<kRows, kVectors>(
        [&](int r, int v) CORNU_INLINE_LAMBDA { block[r][v] += lanes.load(bias + column, v); });
  }
  if (const float* scale = epilogue.scale) {
    CORNU_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec factor = lanes.load(scale + column, v);
      const Vec shift = epilogue.shift ? lanes.load(epilogue.shift + column, v) : splat(-0.0F);
      if (HWY_UNLIKELY(epilogue.divides)) {
        CORNU_UNROLL
        for (int r = 0; r < kRows; ++r) block[r][v] = block[r][v] / factor + shift;
      } else {
        CORNU_UNROLL
        for (int r = 0; r < kRows; ++r) block[r][v] = hn::MulAdd(block[r][v], factor, shift);
      }
    }
  }
  if (epilogue.residual) add_rows(block, epilogue.residual, rows, column, last);
  if (const float low = epilogue.low; low > -kInfinity) {
    for_each_register<kRows, kVectors>(
        [&](int r, int v) CORNU_INLINE_LAMBDA { block[r][v] = at_least(block[r][v], splat(low)); });
  }
  if (const float high = epilogue.high; high < kInfinity) {
    for_each_register<kRows, kVectors>(
        [&](int r, int v) CORNU_INLINE_LAMBDA { block[r][v] = at_most(block[r][v], splat(high)); });
  }
  if (const float* gate = epilogue.gate) {
    for_each_register<kRows, kVectors>([&](int r, int v) CORNU_INLINE_LAMBDA {
      const Vec level = lanes.load(gate + rows[r] + column, v);
      const auto open =
          hn::AndNot(hn::Ge(level, splat(epilogue.gate_high)), hn::Gt(level, splat(0)));
      block[r][v] = hn::IfThenElseZero(open, block[r][v]);
    });
  }
  CORNU_UNROLL
  for (int r = 0; r < kRows; ++r) {
    float* const row = result + rows[r] + column;
    CORNU_UNROLL
    for (int v = 0; v < kVectors; ++v) lanes.store(block[r][v], row, v);
  }
}

/// Like the above, for one vector.
template <typename Lanes>
HWY_INLINE void store_with_epilogue(Vec value, const Epilogue& epilogue, float* result,
                                    std::int64_t row, std::int64_t column, Lanes lanes) {
  Vec block[1][1] = {{value}};
  store_with_epilogue(block, epilogue, result, &row, column, lanes);
}

}  // namespace cornu::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
