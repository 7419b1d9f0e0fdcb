#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

// The float32 GEMM micro-kernels and their packing routines, on which matmuls, convolutions,
// attention and recurrences are built. "Depth" is the summed dimension, k.

namespace cornu::kernels {

/// Distances in elements from some base pointer.
using Offsets = std::vector<std::int64_t>;

/// 0, step, 2 * step and so on.
inline Offsets multiples_of(std::int64_t step, std::int64_t count) {
  Offsets offsets(count);
  for (std::int64_t i = 0; i < count; ++i) offsets[i] = i * step;
  return offsets;
}

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

/// The block size that cuts `count` evenly into the fewest blocks of at most `limit`.
constexpr std::int64_t even_block_size(std::int64_t count, std::int64_t limit) {
  return count == 0 ? 1 : divide_up(count, divide_up(count, limit));
}

/// Floats in a cache line. Each thread's scratch is a whole number of lines.
inline constexpr std::int64_t kLineFloats = 16;

/// `floats` rounded up to an odd number of cache lines: a stride that avoids cache set conflicts.
constexpr std::int64_t odd_lines(std::int64_t floats) {
  return (divide_up(floats, kLineFloats) | 1) * kLineFloats;
}

/// The row offsets of a transposed a that is packed in strips, each a cache line wide and `step`
/// apart. The micro-kernel then reads memory in order.
inline Offsets rows_in_strips(std::int64_t count, std::int64_t step) {
  Offsets rows(count);
  for (std::int64_t i = 0; i < count; ++i) rows[i] = i / kLineFloats * step + i % kLineFloats;
  return rows;
}

/// The greatest depth of one float32 sum. A deeper one, such as a weight's gradient over a large
/// batch, is split, and `Microkernels::reduce_partials` adds the pieces pairwise.
inline constexpr std::int64_t kMaxPartialDepth = 1 << 15;

/// Vector multiply-adds that are worth a thread: about 2 µs of them.
inline constexpr std::int64_t kGemmGrain = 1 << 14;

/// How many threads so many vector multiply-adds are worth. Each further one costs the caller a
/// hand-over, so the best number grows as the square root.
inline int gemm_parts(std::int64_t multiply_adds) {
  // Below about 4 µs, moving the operands to another core costs more than it saves.
  if (multiply_adds < kGemmGrain * 3 / 2) return 1;
  return parts_for(static_cast<std::int64_t>(std::sqrt(multiply_adds / 2048)), 1);
}

/// Memory that will be read soon. A micro-kernel prefetches it into the L2 cache, one address with
/// each term, so that a slow memory and the multiplications work at the same time. It is cut into
/// walks, of which each register tile takes one.
struct Lookahead {
  const float* first = nullptr;
  std::int64_t walks = 0;
  std::int64_t walk_step = 0;  ///< From the start of one walk to the next.
  std::int64_t term_step = 0;  ///< Within a walk.

  /// So many consecutive `floats`, spread over `tiles` register tiles of `depth` terms.
  static Lookahead stretch(const float* first, std::int64_t floats, std::int64_t tiles,
                           std::int64_t depth) {
    if (floats == 0 || tiles == 0 || depth == 0) return {};
    const std::int64_t step = std::min(divide_up(floats, tiles * depth), kLineFloats);
    return {first, divide_up(floats, step * depth), step * depth, step};
  }

  /// The first `floats` of rows that lie `stride` apart, with a row for each term.
  static Lookahead rows(const float* first, std::int64_t floats, std::int64_t stride) {
    return {first, divide_up(floats, kLineFloats) + (stride % kLineFloats == 0 ? 0 : 1),
            kLineFloats, stride};
  }
};

/// The arguments of the micro-kernel. It is an indirect GEMM: operands are found through tables of
/// offsets, so it serves matrices in any layout and convolutions alike.
///
///     c[c_rows[i] + j] = sum over k of a[a_rows[i] + a_depth[k]] * b[b_depth[k] + j]
struct GemmBlock {
  const float* a = nullptr;
  const std::int64_t* a_rows = nullptr;
  const std::int64_t* a_depth = nullptr;
  const float* b = nullptr;  ///< Read in whole vectors, so perhaps beyond `columns`.
  const std::int64_t* b_depth = nullptr;
  float* c = nullptr;
  const std::int64_t* c_rows = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;  ///< At most `Microkernels::max_columns`.
  std::int64_t depth = 0;
  bool accumulate = false;  ///< Adds to c, before the epilogue.
  Epilogue epilogue = {};
  /// The caller guarantees that the first `paired` terms come in pairs that are adjacent in a.
  std::int64_t paired = 0;
  /// Unless 0, the caller guarantees that the terms come in runs of this length, within which
  /// `a_depth` and `b_depth` each grow by a constant step. The micro-kernel can then skip the
  /// tables.
  std::int64_t run = 0;
  std::array<Lookahead, 2> ahead = {};  ///< The more urgent one first.
};

/// The arguments of a vector-matrix product (GEMV). For column j in lane i of vector v:
///
///     c[j] = sum over k of a[k] * b[b_vectors[v] + k * b_step + i]
struct GemvBlock {
  const float* a;
  const float* b;
  const std::int64_t* b_vectors;
  std::int64_t b_step;
  float* c;
  std::int64_t columns;
  std::int64_t depth;
};

/// The most rows of a register tile. Each needs a general register for its address, and x86 has no
/// more to spare.
inline constexpr int kMaxTileRows = 8;

/// The most columns that `Microkernels::gemm_narrow` takes.
inline constexpr int kMaxNarrowColumns = 4;

/// The float32 micro-kernels of one instruction set.
struct Microkernels {
  std::int64_t lanes;        ///< Floats in a vector.
  std::int64_t max_columns;  ///< Columns of the widest block.

  /// Computes a block, one register tile after another, and applies its epilogue.
  void (*gemm)(const GemmBlock& block);

  /// Computes one row, with as many vectors of columns at a time as keep the FMA units busy.
  void (*gemv)(const GemvBlock& row, const Epilogue& epilogue);

  /// Like `gemm`, for at most `kMaxNarrowColumns` columns, with vectors along the depth. Each term
  /// of the block stands for `run` terms that are contiguous in a and in b. In b, each column's run
  /// is padded with zeros to whole vectors, and the next column's follows it.
  void (*gemm_narrow)(const GemmBlock& block, std::int64_t run);

  /// Like `pack`, but columns beyond `width` go to further panels, which lie `step` apart.
  void (*pack_panels)(const float* b, const std::int64_t* b_depth, std::int64_t depth,
                      std::int64_t columns, float* panels, std::int64_t width, std::int64_t step);

  /// Packs a transposed b: panel[k * width + j] = b[j * stride + k], padded with zeros to whole
  /// vectors.
  void (*pack_transposed)(const float* b, std::int64_t stride, std::int64_t depth,
                          std::int64_t columns, float* panel, std::int64_t width);

  /// Adds `count` partial results that lie `stride` apart, applies the epilogue, and stores
  /// `columns` values. `count` may be 0.
  void (*reduce_partials)(const float* partials, std::int64_t count, std::int64_t stride,
                          std::int64_t columns, float* result, const Epilogue& epilogue);

  /// Packs b: panel[k * width + j] = b[b_depth[k] + j], padded with zeros to whole vectors.
  void pack(const float* b, const std::int64_t* b_depth, std::int64_t depth, std::int64_t columns,
            float* panel, std::int64_t width) const {
    pack_panels(b, b_depth, depth, columns, panel, width, 0);
  }

  /// A lower bound on how many register tiles `rows` rows take.
  static std::int64_t tiles_in(std::int64_t rows) { return divide_up(rows, kMaxTileRows); }

  /// The panel width (NR in BLIS) for `count` columns: whole vectors, and as even as possible.
  std::int64_t panel_width(std::int64_t count) const {
    return even_block_size(divide_up(count, lanes), max_columns / lanes) * lanes;
  }
};

/// The micro-kernels that dispatch currently chooses.
const Microkernels& current_microkernels();

/// The depth of a block (KC in BLIS), for `rows` rows of a and a panel of b that is `width` wide.
/// The panel stays in the L1 cache beside a, unless only one register tile reads it.
std::int64_t choose_block_depth(std::int64_t rows, std::int64_t width);

/// Whether packing a panel of b pays, if it is `width` wide with rows `stride` apart, and `rows`
/// rows of a read it. Rows far apart compete for the same few cache sets.
constexpr bool worth_packing(std::int64_t rows, std::int64_t width, std::int64_t stride) {
  return stride > 2 * width && rows > 32;
}

}  // namespace cornu::kernels
