#include "gemm/microkernels.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cornu/base/machine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gemm/microkernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "pairwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

constexpr int kMaxVectors = kRegisters / 8;
// Two FMA units with a latency of four cycles need eight independent accumulators.
constexpr int kMinAccumulators = 8;
constexpr int kUnrolledTerms = 4;

// The accumulators share the registers with one row of b and one element of a.
constexpr int max_rows(int vectors) {
  return std::min(kMaxTileRows, (kRegisters - vectors - 1) / vectors);
}

// Hands out the walks of a block's lookaheads.
class Walks {
 public:
  explicit Walks(const GemmBlock& block) : ahead_(block.ahead) {}

  HWY_INLINE Prefetcher take() {
    std::int64_t walk = taken_++;
    for (const Lookahead& ahead : ahead_) {
      if (walk < ahead.walks) return {ahead.first + walk * ahead.walk_step, ahead.term_step};
      walk -= ahead.walks;
    }
    return {};
  }

 private:
  const std::array<Lookahead, 2>& ahead_;
  std::int64_t taken_ = 0;
};

template <int kRows, int kVectors>
HWY_INLINE void add_term(Vec (&sums)[kRows][kVectors], const float* const (&a)[kRows],
                         std::int64_t a_offset, const float* b) {
  Vec b_row[kVectors];
  CORNU_UNROLL
  for (int v = 0; v < kVectors; ++v) b_row[v] = load(b + v * kLanes);
  for_each_register<kRows, kVectors>([&](int r, int v) CORNU_INLINE_LAMBDA {
    multiply_add_in_place(sums[r][v], splat(a[r][a_offset]), b_row[v]);
  });
}

// Adds all terms, a `GemmBlock::run` at a time. Without the tables a term takes an eighth fewer
// instructions, which is the limit on a core that two threads share.
template <int kAStep, bool kPrefetches, int kRows, int kVectors>
HWY_INLINE void add_runs(Vec (&sums)[kRows][kVectors], const float* const (&a)[kRows],
                         const GemmBlock& block, Prefetcher ahead) {
  const std::int64_t b_step = block.b_depth[1] - block.b_depth[0];
  std::int64_t k = 0;
  do {
    const float* b = block.b + block.b_depth[k];
    std::int64_t offset = block.a_depth[k];
    const std::int64_t end = offset + block.run * kAStep;
    const auto add = [&](std::int64_t from, int terms) CORNU_INLINE_LAMBDA {
      CORNU_UNROLL
      for (int i = 0; i < terms; ++i) {
        add_term(sums, a, from + i * kAStep, b);
        b = opaque(b + b_step);
        if constexpr (kPrefetches) ahead.advance();
      }
      return opaque(from + terms * kAStep);
    };
    for (std::int64_t odd = block.run & (kUnrolledTerms - 1); odd > 0; --odd) {
      offset = add(offset, 1);
    }
    do {
      offset = add(offset, kUnrolledTerms);
    } while (offset != end);
    k += block.run;
  } while (k != block.depth);
}

template <int kRows, int kVectors, typename Lanes>
HWY_INLINE void store_tile(Vec (&sums)[kRows][kVectors], const GemmBlock& block, std::int64_t first,
                           Lanes last) {
  const std::int64_t* const rows = opaque(block.c_rows + first);
  if (block.accumulate) add_rows(sums, block.c, rows, 0, last);
  store_with_epilogue(sums, block.epilogue, block.c, rows, 0, last);
}

// The micro-kernel: computes rows [begin, end) of the block in register tiles of kRows by kVectors.
// `kAStep` is the step in a within a run, or 0 to find each term through the tables.
template <int kAStep, int kRows, int kVectors>
void gemm_rows(const GemmBlock& block, std::int64_t begin, std::int64_t end, Walks& walks) {
  // A small tile spreads the terms over several sets of accumulators.
  constexpr int kSets = std::clamp(kMinAccumulators / (kRows * kVectors), 1, 4);
  for (std::int64_t first = begin; first < end; first += kRows) {
    const std::int64_t* const a_rows = opaque(block.a_rows + first);
    const std::int64_t* const c_rows = opaque(block.c_rows + first);
    const float* a[kRows];
    CORNU_UNROLL
    for (int r = 0; r < kRows; ++r) a[r] = block.a + a_rows[r];
    // Prefetches c while the terms are added.
    for_each_register<kRows, kVectors>([&](int r, int v) CORNU_INLINE_LAMBDA {
      if (v * kLanes % kLineFloats == 0) prefetch(block.c + c_rows[r] + v * kLanes);
    });
    Vec sets[kSets][kRows][kVectors];
    CORNU_UNROLL
    for (int set = 0; set < kSets; ++set) {
      for_each_register<kRows, kVectors>([&](int r, int v)
                                             CORNU_INLINE_LAMBDA { sets[set][r][v] = splat(0); });
    }
    auto& sums = sets[0];
    Prefetcher ahead = walks.take();

    // Counting up to zero saves the register that the limit would take.
    const float* const b = block.b;
    const std::int64_t* const a_depth = block.a_depth + block.depth;
    const std::int64_t* const b_depth = block.b_depth + block.depth;
    std::int64_t k = -block.depth;
#if CORNU_PAIRS
    if (kVectors == 1 && kRows > 2 && block.paired > 1) {
      Vec halves[kRows][2];
      for_each_register<kRows, 2>([&](int r, int v)
                                      CORNU_INLINE_LAMBDA { halves[r][v] = splat(0); });
      for (const std::int64_t last = k + block.paired - 1; k < last; k += 2) {
        const std::int64_t offset = a_depth[k];
        add_pair(
            halves, [&](int r) CORNU_INLINE_LAMBDA { return a[r] + offset; }, load(b + b_depth[k]),
            load(b + b_depth[k + 1]));
      }
      CORNU_UNROLL
      for (int r = 0; r < kRows; ++r) sums[r][0] = join_pairs(halves[r]);
    }
#endif
    if constexpr (kAStep > 0) {
      ahead.step > 0 ? add_runs<kAStep, true>(sums, a, block, ahead)
                     : add_runs<kAStep, false>(sums, a, block, ahead);
      k = 0;
    }
    if constexpr (kSets > 1) {
      for (; k <= -kSets; k += kSets) {
        CORNU_UNROLL
        for (int set = 0; set < kSets; ++set) {
          add_term(sets[set], a, a_depth[k + set], b + b_depth[k + set]);
        }
      }
      CORNU_UNROLL
      for (int set = 1; set < kSets; ++set) {
        for_each_register<kRows, kVectors>(
            [&](int r, int v) CORNU_INLINE_LAMBDA { sums[r][v] += sets[set][r][v]; });
      }
    }
    if (kVectors > 1 && ahead.step > 0) {
      for (; k != 0; ++k) {
        add_term(sums, a, a_depth[k], b + b_depth[k]);
        ahead.advance();
      }
    }
    for (; k != 0; ++k) add_term(sums, a, a_depth[k], b + b_depth[k]);

    // Where masked stores cost nothing, one path serves all widths.
    if (HWY_MEM_OPS_MIGHT_FAULT && block.columns == kVectors * kLanes) {
      store_tile(sums, block, first, AllLanes());
    } else {
      store_tile(sums, block, first, FirstLanes{block.columns - (kVectors - 1) * kLanes});
    }
  }
}

using RowKernel = void (*)(const GemmBlock&, std::int64_t, std::int64_t, Walks&);

// In a small tile, or with more registers, runs gain too little to deserve further code.
constexpr bool takes_runs(int rows, int vectors) {
  return HWY_TARGET == HWY_AVX2 && rows * vectors >= kMinAccumulators;
}

template <int kAStep, int kVectors, int... kRows>
constexpr std::array<RowKernel, kMaxTileRows> kernels_by_rows(
    std::integer_sequence<int, kRows...>) {
  return {&gemm_rows < takes_runs(kRows + 1, kVectors) ? kAStep : 0, kRows + 1, kVectors > ...};
}

template <int kAStep, int... kVectors>
constexpr auto kernels_by_vectors(std::integer_sequence<int, kVectors...>) {
  return std::array{kernels_by_rows<kAStep, kVectors + 1>(
      std::make_integer_sequence<int, max_rows(kVectors + 1)>())...};
}

template <int kAStep>
constexpr auto kKernels =
    kernels_by_vectors<kAStep>(std::make_integer_sequence<int, kMaxVectors>());

void gemm(const GemmBlock& block) {
  if (block.rows == 0) return;
  const auto vectors = static_cast<int>(divide_up(block.columns, kLanes));
  const bool has_runs = block.run >= kUnrolledTerms && block.depth > 0;
  const std::int64_t a_step = has_runs ? block.a_depth[1] - block.a_depth[0] : 0;
  const auto& kernels = (a_step == 1             ? kKernels<1>
                         : a_step == kLineFloats ? kKernels<kLineFloats>
                                                 : kKernels<0>)[vectors - 1];
  // Tiles of two neighbouring heights cover the rows, so that no thin one is left over.
  const std::int64_t tiles = divide_up(block.rows, max_rows(vectors));
  const std::int64_t height = block.rows / tiles;
  const std::int64_t taller_rows = block.rows % tiles * (height + 1);
  Walks walks(block);
  if (taller_rows > 0) kernels[height](block, 0, taller_rows, walks);
  kernels[height - 1](block, taller_rows, block.rows, walks);
}

template <int kVectors, typename Lanes>
HWY_INLINE void gemv_columns(const GemvBlock& row, const Epilogue& epilogue, std::int64_t column,
                             Lanes last) {
  constexpr int kSets = std::min(kMinAccumulators / kVectors, 4);
  const float* b[kVectors];
  Vec sets[kSets][1][kVectors];
  for_each_register<kSets, kVectors>([&](int set, int v) CORNU_INLINE_LAMBDA {
    b[v] = row.b + row.b_vectors[column / kLanes + v];
    sets[set][0][v] = splat(0);
  });
  const auto add = [&](Vec(&sums)[kVectors], std::int64_t k) CORNU_INLINE_LAMBDA {
    const Vec factor = splat(row.a[k]);
    CORNU_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const float* const from = b[v] + k * row.b_step;
      sums[v] = hn::MulAdd(factor, v + 1 < kVectors ? load(from) : last.load(from), sums[v]);
    }
  };
  std::int64_t k = 0;
  for (; k + kSets <= row.depth; k += kSets) {
    CORNU_UNROLL
    for (int set = 0; set < kSets; ++set) add(sets[set][0], k + set);
  }
  for (; k < row.depth; ++k) add(sets[0][0], k);
  for_each_register<kSets - 1, kVectors>(
      [&](int set, int v) CORNU_INLINE_LAMBDA { sets[0][0][v] += sets[set + 1][0][v]; });
  constexpr std::int64_t kOnlyRow = 0;
  store_with_epilogue(sets[0], epilogue, row.c, &kOnlyRow, column, last);
}

// Computes the columns from `column` on, of which there are at most `kVectors` vectors.
template <int kVectors>
void gemv_remainder(const GemvBlock& row, const Epilogue& epilogue, std::int64_t column) {
  const std::int64_t in_last = row.columns - column - (kVectors - 1) * kLanes;
  if (in_last > 0) {
    gemv_columns<kVectors>(row, epilogue, column, FirstLanes{in_last});
  } else if constexpr (kVectors > 1) {
    gemv_remainder<kVectors - 1>(row, epilogue, column);
  }
}

void gemv(const GemvBlock& row, const Epilogue& epilogue) {
  std::int64_t column = 0;
  for (; column + kMinAccumulators * kLanes <= row.columns; column += kMinAccumulators * kLanes) {
    gemv_columns<kMinAccumulators>(row, epilogue, column, AllLanes());
  }
  if (column < row.columns) gemv_remainder<kMinAccumulators>(row, epilogue, column);
}

template <int kColumns>
void gemm_narrow_rows(const GemmBlock& block, std::int64_t run) {
  constexpr int kRows = std::min(4, (kRegisters - kColumns - 1) / kColumns);
  const std::int64_t padded = round_up(run, kLanes);
  for (std::int64_t first = 0; first < block.rows; first += kRows) {
    const float* a[kRows];
    Vec sums[kRows][kColumns];
    for_each_register<kRows, kColumns>([&](int r, int j) CORNU_INLINE_LAMBDA {
      // Rows beyond the last repeat it, and are not stored.
      a[r] = block.a + block.a_rows[std::min(first + r, block.rows - 1)];
      sums[r][j] = splat(0);
    });
    for (std::int64_t k = 0; k < block.depth; ++k) {
      const std::int64_t offset = block.a_depth[k];
      const float* const b = block.b + block.b_depth[k];
      for_each_vector(run, [&](std::int64_t i, auto lanes) CORNU_INLINE_LAMBDA {
        for_each_register<kRows, kColumns>([&](int r, int j) CORNU_INLINE_LAMBDA {
          sums[r][j] =
              hn::MulAdd(lanes.load(a[r] + offset + i), load(b + j * padded + i), sums[r][j]);
        });
      });
    }
    constexpr int kVectors = divide_up(kColumns, kLanes);
    HWY_ALIGN float totals[kRows][kVectors * kLanes] = {};
    for_each_register<kRows, kColumns>(
        [&](int r, int j) CORNU_INLINE_LAMBDA { totals[r][j] = lane_sum(sums[r][j]); });
    for (int r = 0; r < kRows && first + r < block.rows; ++r) {
      Vec row[1][kVectors];
      for (int v = 0; v < kVectors; ++v) row[0][v] = load(totals[r] + v * kLanes);
      store_tile(row, block, first + r, FirstLanes{kColumns - (kVectors - 1) * kLanes});
    }
  }
}

void gemm_narrow(const GemmBlock& block, std::int64_t run) {
  static constexpr std::array kByColumns{gemm_narrow_rows<1>, gemm_narrow_rows<2>,
                                         gemm_narrow_rows<3>, gemm_narrow_rows<kMaxNarrowColumns>};
  kByColumns[block.columns - 1](block, run);
}

void pack_panels(const float* b, const std::int64_t* b_depth, std::int64_t depth,
                 std::int64_t columns, float* panels, std::int64_t width, std::int64_t step) {
  for (std::int64_t k = 0; k < depth; ++k) {
    const float* const row = b + b_depth[k];
    // The hardware prefetcher misses short rows that lie far apart.
    const float* const later = b + b_depth[std::min(k + 8, depth - 1)];
    float* to = panels + k * width;
    for (std::int64_t first = 0; first < columns; first += width, to += step) {
      for_each_vector(std::min(width, columns - first),
                      [&](std::int64_t j, auto lanes) CORNU_INLINE_LAMBDA {
                        prefetch(later + first + j);
                        store(lanes.load(row + first + j), to + j);
                      });
    }
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr std::int64_t kQuad = 1;

HWY_INLINE void transpose_strip(const float* from, std::int64_t, float* to, std::int64_t) {
  *to = *from;
}
#else
constexpr std::int64_t kQuad = 4;

// Four floats from each of every fourth row.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* from, std::int64_t stride) {
  constexpr std::int64_t kCount = hn::MaxLanes(Tag());
  if constexpr (kCount == kQuad) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, from + kCount / 2 * stride, stride),
                       load_quads(half, from, stride));
  }
}

// Transposes four floats from each of kLanes rows into four vectors.
HWY_INLINE void transpose_strip(const float* from, std::int64_t from_stride, float* to,
                                std::int64_t to_stride) {
  const Floats d;
  const Vec row0 = load_quads(d, from, from_stride);
  const Vec row1 = load_quads(d, from + from_stride, from_stride);
  const Vec row2 = load_quads(d, from + 2 * from_stride, from_stride);
  const Vec row3 = load_quads(d, from + 3 * from_stride, from_stride);
  const Vec even_low = hn::InterleaveLower(d, row0, row2);
  const Vec even_high = hn::InterleaveUpper(d, row0, row2);
  const Vec odd_low = hn::InterleaveLower(d, row1, row3);
  const Vec odd_high = hn::InterleaveUpper(d, row1, row3);
  store(hn::InterleaveLower(d, even_low, odd_low), to);
  store(hn::InterleaveUpper(d, even_low, odd_low), to + to_stride);
  store(hn::InterleaveLower(d, even_high, odd_high), to + 2 * to_stride);
  store(hn::InterleaveUpper(d, even_high, odd_high), to + 3 * to_stride);
}
#endif

void pack_transposed(const float* b, std::int64_t stride, std::int64_t depth, std::int64_t columns,
                     float* panel, std::int64_t width) {
  if (const std::int64_t last = columns / kLanes * kLanes; last < columns) {
    for (std::int64_t k = 0; k < depth; ++k) store(splat(0), panel + k * width + last);
  }
  // A partial last strip overlaps the one before.
  const std::int64_t square_columns = columns < kLanes ? 0 : columns;
  const std::int64_t square_depth = depth / kQuad * kQuad;
  // A line's worth of depth at a time, so that each line read or written is finished while cached.
  for (std::int64_t begin = 0; begin < square_depth; begin += kLineFloats) {
    const std::int64_t end = std::min(begin + kLineFloats, square_depth);
    for (std::int64_t next = 0; next < square_columns; next += kLanes) {
      const std::int64_t j = std::min(next, columns - kLanes);
      for (std::int64_t k = begin; k < end; k += kQuad) {
        transpose_strip(b + j * stride + k, stride, panel + k * width + j, width);
      }
    }
  }
  for (std::int64_t j = square_depth < depth ? 0 : square_columns; j < columns; ++j) {
    for (std::int64_t k = j < square_columns ? square_depth : 0; k < depth; ++k) {
      panel[k * width + j] = b[j * stride + k];
    }
  }
}

void reduce_partials(const float* partials, std::int64_t count, std::int64_t stride,
                     std::int64_t columns, float* result, const Epilogue& epilogue) {
  for_each_vector(columns, [&](std::int64_t j, auto lanes) CORNU_INLINE_LAMBDA {
    const Vec sum = sum_of_terms(count, [=](std::int64_t i) CORNU_INLINE_LAMBDA {
      return lanes.load(partials + i * stride + j);
    });
    store_with_epilogue(sum, epilogue, result, 0, j, lanes);
  });
}

}  // namespace

const Microkernels* microkernels() {
  static constexpr Microkernels kMicrokernels{
      kLanes,      kMaxVectors * kLanes, gemm,           gemv, gemm_narrow,
      pack_panels, pack_transposed,      reduce_partials};
  return &kMicrokernels;
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(microkernels);

std::int64_t choose_block_depth(std::int64_t rows, std::int64_t width) {
  constexpr std::int64_t kMaxKc = 256;
  const std::int64_t floats = base::cache_sizes().level1 / std::int64_t{sizeof(float)};
  return rows <= 6 ? 2 * kMaxKc : std::clamp<std::int64_t>(floats * 2 / 3 / width, 64, kMaxKc);
}

const Microkernels& current_microkernels() { return *HWY_DYNAMIC_DISPATCH(microkernels)(); }

}  // namespace cornu::kernels
#endif
