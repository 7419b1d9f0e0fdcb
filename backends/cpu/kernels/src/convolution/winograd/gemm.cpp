// The GEMMs in the Winograd domain. They are shallow and have constant strides, so they have their
// own micro-kernels, without offset tables or an epilogue.

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "convolution/winograd/winograd.h"
#include "gemm/microkernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convolution/winograd/gemm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

constexpr int kMaxVectors = kRegisters / 8;
constexpr int kMaxRows = 12;

constexpr int max_rows(int vectors) {
  return std::min(kMaxRows, (kRegisters - vectors - 1) / vectors);
}

// Adds `depth` terms. Element (r, k) of a is at a[r * kRowStep + k * kDepthStep].
// Each term takes `kPrefetches` steps of `ahead`.
template <int kRowStep, int kDepthStep, int kPrefetches = 0, int kRows, int kVectors>
HWY_INLINE void add_terms(Vec (&sums)[kRows][kVectors], const float* a, const float* b,
                          std::int64_t b_step, std::int64_t depth, Prefetcher* ahead = nullptr) {
  const float* const end = b + depth * kLanes;
  do {
    Vec row[kVectors];
    CORNU_UNROLL
    for (int v = 0; v < kVectors; ++v) row[v] = load(b + v * b_step);
    for_each_register<kRows, kVectors>([&](int r, int v) CORNU_INLINE_LAMBDA {
      sums[r][v] = hn::MulAdd(splat(a[r * kRowStep]), row[v], sums[r][v]);
    });
    CORNU_UNROLL
    for (int i = 0; i < kPrefetches; ++i) ahead->advance();
    a += kDepthStep;
    b += kLanes;
  } while (b != end);
}

// From one vector of columns to the next, in each operand.
struct Strides {
  std::int64_t a;
  std::int64_t b;
  std::int64_t c;
};

#if CORNU_PAIRS
template <int kRows>
HWY_INLINE void multiply_by_pairs(const float* a, const float* b, float* c, std::int64_t a_step,
                                  std::int64_t depth) {
  Vec sums[kRows][2];
  for_each_register<kRows, 2>([&](int r, int v) CORNU_INLINE_LAMBDA { sums[r][v] = splat(0); });
  for (; depth > 0; depth -= kLanes, a += a_step) {
    for (const float* pair = a; pair != a + std::min(depth, kLanes); pair += 2, b += 2 * kLanes) {
      add_pair(
          sums, [=](int r) CORNU_INLINE_LAMBDA { return pair + r * kLanes; }, load(b),
          load(b + kLanes));
    }
  }
  CORNU_UNROLL
  for (int r = 0; r < kRows; ++r) store(join_pairs(sums[r]), c + r * kLanes);
}

// Here a pair is two rows of the result, and a row's two sums hold its even and its odd columns.
template <int kRows>
HWY_INLINE void correlate_by_pairs(Vec (&rows)[kRows][1], const float* a, const float* b,
                                   std::int64_t depth) {
  Vec sums[kRows / 2][2];
  for_each_register<kRows / 2, 2>([&](int r, int v) CORNU_INLINE_LAMBDA { sums[r][v] = splat(0); });
  for (const float* const end = b + depth * kLanes; b != end; a += kLanes, b += kLanes) {
    const Vec columns[2] = {hn::DupEven(load(b)), hn::DupOdd(load(b))};
    for_each_register<kRows / 2, 2>([&](int r, int v) CORNU_INLINE_LAMBDA {
      sums[r][v] = hn::MulAdd(splat_pair(a + 2 * r), columns[v], sums[r][v]);
    });
  }
  CORNU_UNROLL
  for (int r = 0; r < kRows / 2; ++r) {
    rows[2 * r][0] = hn::OddEven(hn::DupEven(sums[r][1]), sums[r][0]);
    rows[2 * r + 1][0] = hn::OddEven(sums[r][1], hn::DupOdd(sums[r][0]));
  }
}
#endif

// One prefetch for each term and this many vectors' worth of columns keeps up with two tiles.
constexpr int prefetches_for(int vectors) { return divide_up(vectors * kLanes, 2 * kLineFloats); }

template <bool kLooksAhead, int kRows, int kVectors>
void multiply_tile(const float* a, const float* b, float* c, const Strides& steps,
                   std::int64_t depth, Prefetcher ahead) {
  const Strides step = steps;
#if CORNU_PAIRS
  if (kVectors == 1 && depth % 2 == 0) return multiply_by_pairs<kRows>(a, b, c, step.a, depth);
#endif
  Vec sums[kRows][kVectors];
  for_each_register<kRows, kVectors>([&](int r, int v)
                                         CORNU_INLINE_LAMBDA { sums[r][v] = splat(0); });
  do {
    add_terms<kLanes, 1, kLooksAhead ? prefetches_for(kVectors) : 0>(
        sums, a, b, step.b, std::min(depth, kLanes), &ahead);
    a += step.a;
    b += kLanes * kLanes;
    depth -= kLanes;
  } while (depth > 0);
  for_each_register<kRows, kVectors>(
      [&](int r, int v) CORNU_INLINE_LAMBDA { store(sums[r][v], c + v * step.c + r * kLanes); });
}

using TileKernel = void (*)(const float*, const float*, float*, const Strides&, std::int64_t,
                            Prefetcher);

template <bool kLooksAhead, int kVectors, int... kRows>
constexpr std::array<TileKernel, kMaxRows> kernels_by_rows(std::integer_sequence<int, kRows...>) {
  return {&multiply_tile < kLooksAhead && (kVectors > 1), kRows + 1, kVectors > ...};
}

template <bool kLooksAhead, int... kVectors>
constexpr auto kernels_by_vectors(std::integer_sequence<int, kVectors...>) {
  return std::array{kernels_by_rows<kLooksAhead, kVectors + 1>(
      std::make_integer_sequence<int, max_rows(kVectors + 1)>())...};
}

template <bool kLooksAhead>
constexpr auto kKernels =
    kernels_by_vectors<kLooksAhead>(std::make_integer_sequence<int, kMaxVectors>());

void multiply(const WinogradTiles& a, const WinogradTiles& b, const WinogradTiles& c,
              std::int64_t rows, std::int64_t depth, std::int64_t vectors, bool prefetches_b) {
  const auto& by_vectors = prefetches_b ? kKernels<true> : kKernels<false>;
  const Strides steps{a.vector_step, b.vector_step, c.vector_step};
  const std::int64_t width = even_block_size(vectors, kMaxVectors);
  const std::int64_t height = even_block_size(rows, max_rows(static_cast<int>(width)));
  // The tiles of a panel share out the prefetching of the next one.
  const int prefetches = prefetches_for(static_cast<int>(width));
  const std::int64_t step =
      std::min(divide_up(width * kLanes, divide_up(rows, height) * prefetches), kLineFloats);
  for (int point = 0; point < kWinogradPoints; ++point) {
    const float* const panels = b.data + point * b.point_step;
    for (std::int64_t v = 0; v < vectors; v += width) {
      const auto& kernels = by_vectors[std::min(width, vectors - v) - 1];
      Prefetcher ahead{panels + (v + width < vectors ? (v + width) * steps.b : b.point_step), step};
      for (std::int64_t row = 0; row < rows; row += height) {
        kernels[std::min(height, rows - row) - 1](
            a.data + point * a.point_step + row * kLanes, panels + v * steps.b,
            c.data + point * c.point_step + v * steps.c + row * kLanes, steps, depth, ahead);
        ahead.next += depth * prefetches * step;
      }
    }
  }
}

template <int kVectors>
void correlate_panel(const float* a, const float* b, float* c, const Strides& steps,
                     std::int64_t a_vectors, std::int64_t depth, bool accumulate) {
  // A tile's rows are lanes of one vector of a.
  constexpr int kRows =
      std::min<int>(kLanes, std::bit_floor((kRegisters - kVectors - 1U) / kVectors));
  const Strides step = steps;
  for (std::int64_t row = 0; row < a_vectors * kLanes; row += kRows, c += kRows * kLanes) {
    Vec sums[kRows][kVectors];
    for_each_register<kRows, kVectors>([&](int r, int v)
                                           CORNU_INLINE_LAMBDA { sums[r][v] = splat(0); });
    const float* const lanes = a + row / kLanes * step.a + row % kLanes;
#if CORNU_PAIRS
    if constexpr (kVectors == 1) correlate_by_pairs(sums, lanes, b, depth);
#endif
    if (!CORNU_PAIRS || kVectors > 1) add_terms<1, kLanes>(sums, lanes, b, step.b, depth);
    if (accumulate) {
      for_each_register<kRows, kVectors>([&](int r, int v) CORNU_INLINE_LAMBDA {
        sums[r][v] += load(c + v * step.c + r * kLanes);
      });
    }
    for_each_register<kRows, kVectors>(
        [&](int r, int v) CORNU_INLINE_LAMBDA { store(sums[r][v], c + v * step.c + r * kLanes); });
  }
}

void correlate(const WinogradTiles& a, const WinogradTiles& b, const WinogradTiles& c,
               std::int64_t a_vectors, std::int64_t depth, std::int64_t vectors, bool accumulate) {
  static constexpr std::array kKernels{correlate_panel<1>, correlate_panel<2>, correlate_panel<3>};
  const Strides steps{a.vector_step, b.vector_step, c.vector_step};
  const std::int64_t width = even_block_size(vectors, kKernels.size());
  for (int point = 0; point < kWinogradPoints; ++point) {
    for (std::int64_t v = 0; v < vectors; v += width) {
      kKernels[std::min(width, vectors - v) - 1](
          a.data + point * a.point_step, b.data + point * b.point_step + v * steps.b,
          c.data + point * c.point_step + v * steps.c, steps, a_vectors, depth, accumulate);
    }
  }
}

}  // namespace

const WinogradGemms* winograd_gemms() {
  static constexpr WinogradGemms kGemms{multiply, correlate};
  return &kGemms;
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(winograd_gemms);

const WinogradGemms& current_winograd_gemms() { return *HWY_DYNAMIC_DISPATCH(winograd_gemms)(); }

}  // namespace cornu::kernels
#endif
