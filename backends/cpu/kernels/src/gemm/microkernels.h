#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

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

/// The length of the pieces when `count` is cut evenly into as few as possible of at most `limit`.
constexpr std::int64_t even_piece(std::int64_t count, std::int64_t limit) {
  return count == 0 ? 1 : divide_up(count, divide_up(count, limit));
}

/// Floats in a cache line. Each thread's scratch is a whole number of lines.
inline constexpr std::int64_t kLineFloats = 16;

/// A stride for rows of `floats` that puts them into different cache sets.
constexpr std::int64_t odd_lines(std::int64_t floats) {
  return (divide_up(floats, kLineFloats) | 1) * kLineFloats;
}

/// Where the rows of a transposed factor start, when it is cut into strips a line wide that lie
/// `step` apart. The tile then reads memory in order.
inline Offsets rows_in_strips(std::int64_t count, std::int64_t step) {
  Offsets rows(count);
  for (std::int64_t i = 0; i < count; ++i) rows[i] = i / kLineFloats * step + i % kLineFloats;
  return rows;
}

/// How many terms one float32 partial sum takes, a block of them at a time. A longer sum, such as a
/// weight's gradient over a large batch, is cut into several, which `Tile::add_up` adds pairwise.
inline constexpr std::int64_t kLongestPartial = 1 << 15;

/// Vector multiply-adds that are worth a thread: about 2 µs of them.
inline constexpr std::int64_t kProductGrain = 1 << 14;

/// How many threads so many vector multiply-adds are worth. Each further one costs the caller a
/// hand-over, so the best number grows as the square root.
inline int product_parts(std::int64_t multiply_adds) {
  // Below about 4 µs, moving the operands to another core costs more than it saves.
  if (multiply_adds < kProductGrain * 3 / 2) return 1;
  return parts_for(static_cast<std::int64_t>(std::sqrt(multiply_adds / 2048)), 1);
}

/// A product whose operands are found through tables, so that it serves matrices in any layout and
/// convolutions alike:
///
///     c[c_rows[i] + j] = sum over k of a[a_rows[i] + a_depth[k]] * b[b_depth[k] + j]
struct Block {
  const float* a = nullptr;
  const std::int64_t* a_rows = nullptr;
  const std::int64_t* a_depth = nullptr;
  const float* b = nullptr;  ///< Read in whole vectors, so perhaps beyond `columns`.
  const std::int64_t* b_depth = nullptr;
  float* c = nullptr;
  const std::int64_t* c_rows = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;  ///< At most `Tile::columns`.
  std::int64_t depth = 0;
  bool accumulate = false;  ///< Adds to c, before the epilogue.
  Epilogue epilogue = {};
  /// Promises that among so many first terms, each odd one lies right after the one before in a.
  std::int64_t paired = 0;
  /// Promises that the terms come in runs of this length, within which both tables of the depth
  /// grow by one constant step each.
  std::int64_t run = 0;
};

/// A product of one row, which uses each element of b once. With v for j's vector and i for its
/// lane:
///
///     c[j] = sum over k of a[k] * b[b_vectors[v] + k * b_step + i]
struct RowBlock {
  const float* a;
  const float* b;
  const std::int64_t* b_vectors;
  std::int64_t b_step;
  float* c;
  std::int64_t columns;
  std::int64_t depth;
};

inline constexpr int kMostNarrow = 4;

/// The float32 micro-kernels of one instruction set.
struct Tile {
  std::int64_t lanes;    ///< Floats in a vector.
  std::int64_t columns;  ///< Columns of the widest block.

  void (*multiply)(const Block& block);

  /// Takes as many vectors of columns at a time as keep the multipliers busy.
  void (*multiply_row)(const RowBlock& row, const Epilogue& epilogue);

  /// For at most `kMostNarrow` columns, which would leave most lanes idle. Each of the block's
  /// terms stands for a `run` of them, which lie side by side in a and in b. A column's run in b is
  /// padded with zeros to whole vectors, and the next column's follows it.
  void (*multiply_narrow)(const Block& block, std::int64_t run);

  /// Like `pack`, but columns beyond `width` go to further panels, which lie `step` apart.
  void (*pack_panels)(const float* b, const std::int64_t* b_depth, std::int64_t depth,
                      std::int64_t columns, float* panels, std::int64_t width, std::int64_t step);

  /// panel[k * width + j] = b[j * stride + k], with zeros up to the next whole vector.
  void (*pack_transposed)(const float* b, std::int64_t stride, std::int64_t depth,
                          std::int64_t columns, float* panel, std::int64_t width);

  /// Finishes one row of `columns` results from `count` partial sums, or none, that lie `stride`
  /// apart.
  void (*add_up)(const float* partials, std::int64_t count, std::int64_t stride,
                 std::int64_t columns, float* result, const Epilogue& epilogue);

  /// panel[k * width + j] = b[b_depth[k] + j], with zeros up to the next whole vector.
  void pack(const float* b, const std::int64_t* b_depth, std::int64_t depth, std::int64_t columns,
            float* panel, std::int64_t width) const {
    pack_panels(b, b_depth, depth, columns, panel, width, 0);
  }

  /// The width of the blocks that `count` columns are best cut into: even, in whole vectors.
  std::int64_t panel_width(std::int64_t count) const {
    return even_piece(divide_up(count, lanes), columns / lanes) * lanes;
  }
};

/// The micro-kernels that dispatch currently chooses.
const Tile& current_tile();

/// How much depth of a panel of b, `width` wide, to take at a time when `rows` rows of a meet it:
/// what stays in the first-level cache beside a, unless a single tile uses it.
std::int64_t depth_at_a_time(std::int64_t rows, std::int64_t width);

/// Whether a copy of a panel of b, `width` wide with rows `stride` apart, repays itself when `rows`
/// rows of a meet it. Rows far apart compete for the same few cache sets.
constexpr bool worth_packing(std::int64_t rows, std::int64_t width, std::int64_t stride) {
  return stride > 2 * width && rows > 32;
}

}  // namespace cornu::kernels
