#include <algorithm>
#include <utility>

#include "cornu/base/machine.h"
#include "cornu/kernels/base.h"
#include "gemm/matmul_plans.h"
#include "gemm/microkernels.h"
#include "gemm/thread_grid.h"

namespace cornu::kernels {
namespace {

constexpr std::int64_t kLongStretch = 4 * kLineFloats;

// A cache-blocked GEMM in the manner of Goto. Each part cuts its share of a into blocks, of some
// rows (MC) by a slab of the depth, that stay in the L2 cache. All of b's panels stream past a
// block, in pieces (KC) that stay in the L1 cache, and the next piece is prefetched meanwhile. The
// micro-kernel reads a in place, unless it is transposed and large.
class BlockedMatmul final : public Gemm {
 public:
  explicit BlockedMatmul(MatmulShape shape)
      : shape_(std::move(shape)),
        ukernels_(current_microkernels()),
        width_(ukernels_.panel_width(shape_.n)),
        panels_(divide_up(shape_.n, width_)),
        grid_(choose_grid(shape_, ukernels_, width_)) {
    const std::int64_t rows = divide_up(shape_.m, grid_.rows);
    packs_ = !shape_.packed &&
             (shape_.transpose_b || (is_b_far_ && worth_packing(rows, width_, shape_.b_stride)));
    choose_blocks(rows, divide_up(shape_.k, grid_.depth));
    choose_copies();
    // A single row takes its terms one by one, and not in blocks.
    const std::int64_t longest = shape_.m == 1 ? kMaxPartialDepth / 16 : kMaxPartialDepth;
    part_splits_ =
        static_cast<int>(std::max<std::int64_t>(divide_up(shape_.k, longest * grid_.depth), 1));
    if (splits() > 1)
      partial_floats_ = round_up(batch_size(shape_) * shape_.m * shape_.n, kLineFloats);
    fill_tables();
  }

  std::string_view algorithm() const override { return "pointwise"; }
  bool applies_activation() const override { return true; }

  std::size_t scratch_bytes() const override {
    return (grid_.parts() * part_floats() + splits() * partial_floats_) * sizeof(float);
  }

  PackedLayout packed_layout() const override {
    if (!shape_.packed) return {};
    return {.order = PackedLayout::Order::panels,
            .floats = round_up(shape_.n, width_) * shape_.k,
            .width = width_,
            .transposed = shape_.transpose_b};
  }

  // Lays b out as (panel, depth, column).
  void pack(const float* b, float* packed) const override {
    const std::int64_t pieces = divide_up(shape_.k, piece_depth_);
    parallel_for(divide_up(shape_.n, width_) * pieces, kGemmGrain / (piece_depth_ * width_),
                 [&](std::int64_t begin, std::int64_t end) {
                   for (std::int64_t index = begin; index < end; ++index) {
                     const std::int64_t k = index % pieces * piece_depth_;
                     const std::int64_t column = index / pieces * width_;
                     pack_piece(b, k, std::min(piece_depth_, shape_.k - k), column,
                                packed + column * shape_.k + k * width_);
                   }
                 });
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const override {
    auto* const c = static_cast<float*>(result);
    auto* const packed = static_cast<float*>(scratch);
    // Splitting the work would cost a dozen divisions.
    if (grid_.parts() == 1 && splits() == 1 && shape_.batch.empty()) {
      return multiply({static_cast<const float*>(a),
                       static_cast<const float*>(b),
                       c,
                       epilogue,
                       packed,
                       {0, shape_.m},
                       {0, panels_},
                       {0, shape_.k}});
    }
    float* const partials = packed + grid_.parts() * part_floats();
    run_parts(grid_.parts(), [&](int part) {
      int rest = part;
      const auto next = [&rest](int count) { return std::exchange(rest, rest / count) % count; };
      const Range panels =
          share_of(divide_up(shape_.n, width_), next(grid_.columns), grid_.columns);
      const Range rows = share_of(shape_.m, next(grid_.rows), grid_.rows);
      const int first_split = next(grid_.depth) * part_splits_;
      const Range entries = share_of(batch_size(shape_), rest, grid_.batch);
      for (std::int64_t index = entries.begin; index < entries.end; ++index) {
        const BatchAxis at = batch_offsets(shape_, index);
        const bool partial = splits() > 1;
        for (int split = first_split; split < first_split + part_splits_; ++split) {
          multiply({.a = static_cast<const float*>(a) + at.a,
                    .b = static_cast<const float*>(b) + at.b,
                    .c = partial ? partials + split * partial_floats_ + index * shape_.m * shape_.n
                                 : c + at.result,
                    .epilogue = partial ? Epilogue() : epilogue.from(at.result, 0),
                    .packed = packed + part * part_floats(),
                    .rows = rows,
                    .panels = panels,
                    .depth = share_of(shape_.k, split, splits())});
        }
      }
    });
    if (splits() > 1) reduce_splits(partials, c, epilogue);
  }

 private:
  // The layout into which blocks of a transposed a are copied.
  enum class Copy : std::uint8_t { none, strips, rows };

  // One part's work on one batch entry.
  struct Share {
    const float* a;
    const float* b;
    float* c;
    Epilogue epilogue;
    float* packed;
    Range rows;
    Range panels;
    Range depth;
  };

  // Split-K: how many ranges of the depth are summed apart, for parallelism or for accuracy.
  int splits() const { return grid_.depth * part_splits_; }
  std::int64_t part_floats() const { return b_floats() + slab_pieces() * copy_floats_; }
  std::int64_t b_floats() const {
    return piece_floats_ * (group_panels_ > 1 ? group_panels_ * slab_pieces() : 1);
  }
  std::int64_t slab_pieces() const { return slab_depth_ / piece_depth_; }

  // A deeper slab visits the result less often, and a taller block fetches b less often.
  void choose_blocks(std::int64_t rows, std::int64_t depth) {
    constexpr std::int64_t kWholeTiles = 24;  // A multiple of the tallest tiles' heights.
    constexpr std::int64_t kMinSlab = 256;
    // Fewer rows would not hide the fetching of a piece, or repay its packing.
    const Range heights = packs_ ? Range{384, 768} : Range{144, 384};
    const std::int64_t least_rows = std::min(rows, heights.begin);
    const std::int64_t level2 = base::cache_sizes().level2 / std::int64_t{sizeof(float)};
    const std::int64_t budget = level2 * 3 / 8;
    piece_depth_ = even_block_size(depth, choose_block_depth(rows, width_));
    const std::int64_t most_pieces =
        divide_up(std::max(budget / least_rows, kMinSlab), piece_depth_);
    slab_depth_ = piece_depth_ * even_block_size(divide_up(depth, piece_depth_), most_pieces);
    const std::int64_t most_rows = std::clamp(budget / slab_depth_, least_rows, heights.end);
    block_rows_ = std::min(rows, round_up(even_block_size(rows, most_rows), kWholeTiles));
    is_b_cached_ = slab_depth_ * divide_up(shape_.n, grid_.columns) <= level2 / 4;
  }

  // Chooses what a run copies to its scratch.
  void choose_copies() {
    if (packs_ || (!shape_.packed && shape_.n % ukernels_.lanes != 0))
      piece_floats_ = odd_lines(piece_depth_ * width_);
    // Long stretches of a row come from memory much faster than single lines.
    if (packs_ && !shape_.transpose_b) group_panels_ = divide_up(kLongStretch, width_);
    // Each term of a transposed a lies in another line, and often in another page.
    if (shape_.transpose_a && panels_ > grid_.columns &&
        shape_.k * shape_.a_stride * 4 > base::cache_sizes().level1) {
      // Strips are quicker to make than rows, but a register tile then loads a line for each term.
      // Beside a wide panel, that is more than the L2 cache delivers.
      copy_ = width_ <= kLineFloats ? Copy::strips : Copy::rows;
      copy_floats_ = round_up(block_rows_, kLineFloats) * odd_lines(piece_depth_);
    }
  }

  void fill_tables() {
    a_row_step_ = shape_.transpose_a ? 1 : shape_.a_stride;
    a_depth_step_ = shape_.transpose_a ? shape_.a_stride : 1;
    c_row_step_ = splits() > 1 ? shape_.n : shape_.result_stride;
    c_rows_ = multiples_of(c_row_step_, block_rows_);
    a_depth_ = multiples_of(a_depth_step_, piece_depth_);
    packed_depth_ = multiples_of(width_, piece_depth_);
    if (!shape_.transpose_b) b_depth_ = multiples_of(shape_.b_stride, piece_depth_);
    if (copy_ == Copy::none) {
      a_rows_ = multiples_of(a_row_step_, block_rows_);
    } else if (copy_ == Copy::rows) {
      a_rows_ = multiples_of(odd_lines(piece_depth_), block_rows_);
      copy_depth_ = multiples_of(1, piece_depth_);
    } else {
      a_rows_ = rows_in_strips(block_rows_, kLineFloats * piece_depth_);
      copy_depth_ = multiples_of(kLineFloats, piece_depth_);
    }
    if (shape_.m == 1 && a_depth_step_ == 1 && (shape_.packed || !shape_.transpose_b)) {
      for (std::int64_t j = 0; j < shape_.n; j += ukernels_.lanes) {
        row_vectors_.push_back(shape_.packed ? (j - j % width_) * shape_.k + j % width_ : j);
      }
    }
  }

  void activate(const Share& share, Range rows) const {
    if (share.epilogue.activation == nullptr) return;
    const std::int64_t column = share.panels.begin * width_;
    const std::int64_t columns = std::min(share.panels.end * width_, shape_.n) - column;
    const std::int64_t step = columns == c_row_step_ ? rows.end - rows.begin : 1;
    for (std::int64_t row = rows.begin; row < rows.end; row += step)
      share.epilogue.activate(share.c + row * c_row_step_ + column, step * columns);
  }

  void multiply_row(const Share& share) const {
    const std::int64_t column = share.panels.begin * width_;
    const std::int64_t step = shape_.packed ? width_ : shape_.b_stride;
    ukernels_.gemv({.a = share.a + share.depth.begin,
                    .b = share.b + share.depth.begin * step,
                    .b_vectors = row_vectors_.data() + (column == 0 ? 0 : column / ukernels_.lanes),
                    .b_step = step,
                    .c = share.c + column,
                    .columns = std::min(share.panels.end * width_, shape_.n) - column,
                    .depth = share.depth.end - share.depth.begin},
                   share.epilogue.from(column, column));
    activate(share, {0, 1});
  }

  void multiply(const Share& share) const {
    if (!row_vectors_.empty()) return multiply_row(share);
    std::int64_t k = share.depth.begin;
    do {  // Without depth there is still an epilogue.
      const Range slab{k, std::min(k + slab_depth_, share.depth.end)};
      for (std::int64_t row = share.rows.begin; row < share.rows.end; row += block_rows_) {
        const Range rows{row, std::min(row + block_rows_, share.rows.end)};
        multiply_block(share, rows, slab);
        if (slab.end == share.depth.end) activate(share, rows);
      }
      k = slab.end;
    } while (k < share.depth.end);
  }

  // Where a piece of b starts.
  struct Piece {
    std::int64_t panel;
    std::int64_t k;
  };

  void multiply_block(const Share& share, Range rows, Range slab) const {
    const bool is_last_block = rows.end == share.rows.end;
    const std::int64_t next_row = is_last_block ? share.rows.begin : rows.end;
    const std::int64_t next_slab = is_last_block ? slab.end : slab.begin;
    GemmBlock block{.a_rows = a_rows_.data(),
                    .a_depth = (copy_ == Copy::none ? a_depth_ : copy_depth_).data(),
                    .c_rows = c_rows_.data(),
                    .rows = rows.end - rows.begin};
    for (std::int64_t panel = share.panels.begin; panel < share.panels.end; ++panel) {
      const std::int64_t column = panel * width_;
      const std::int64_t offset = rows.begin * c_row_step_ + column;
      block.columns = std::min(width_, shape_.n - column);
      block.c = share.c + offset;
      std::int64_t k = slab.begin;
      do {
        block.depth = block.run = std::min(piece_depth_, slab.end - k);
        if (!shape_.transpose_a || copy_ == Copy::rows) block.paired = block.depth;
        block.accumulate = k > share.depth.begin;
        const std::int64_t end = k + block.depth;
        block.epilogue = end == share.depth.end ? share.epilogue.from(offset, column) : Epilogue();

        block.a = share.a + rows.begin * a_row_step_ + k * a_depth_step_;
        if (copy_ != Copy::none) {
          float* const copy =
              share.packed + b_floats() + (k - slab.begin) / piece_depth_ * copy_floats_;
          if (panel == share.panels.begin) copy_transposed(block, copy);
          block.a = copy;
        }
        find_piece(share, {panel, k}, slab, block);

        const bool is_last_panel = panel + 1 == share.panels.end;
        const Piece next = end < slab.end  ? Piece{panel, end}
                           : is_last_panel ? Piece{share.panels.begin, next_slab}
                                           : Piece{panel + 1, slab.begin};
        block.ahead = {};
        if (next.k < share.depth.end) {
          // A small b is still cached when the next block of a comes.
          if (is_b_far_ && (rows.begin == share.rows.begin || !is_b_cached_))
            block.ahead[0] = piece_ahead(share, next, block);
          // The hardware prefetcher follows rows, but not terms that lie far apart.
          if (next.panel == share.panels.begin && a_depth_step_ > kLongStretch)
            block.ahead[1] = rows_ahead(share, end < slab.end ? rows.begin : next_row, next.k);
        }
        ukernels_.gemm(block);
        k = end;
      } while (k < slab.end);
    }
  }

  void copy_transposed(const GemmBlock& block, float* copy) const {
    if (copy_ == Copy::rows) {
      ukernels_.pack_transposed(block.a, a_depth_step_, block.rows, block.depth, copy,
                                odd_lines(piece_depth_));
    } else {
      ukernels_.pack_panels(block.a, a_depth_.data(), block.depth, block.rows, copy, kLineFloats,
                            kLineFloats * piece_depth_);
    }
  }

  // Points `block` at its piece of b, which it packs if need be.
  void find_piece(const Share& share, Piece piece, Range slab, GemmBlock& block) const {
    const std::int64_t column = piece.panel * width_;
    block.b_depth = packed_depth_.data();
    if (shape_.packed) {
      block.b = share.b + column * shape_.k + piece.k * width_;
    } else if (group_panels_ > 1) {
      const std::int64_t member = (piece.panel - share.panels.begin) % group_panels_;
      float* const group =
          share.packed + (piece.k - slab.begin) / piece_depth_ * group_panels_ * piece_floats_;
      if (member == 0) {
        ukernels_.pack_panels(share.b + piece.k * shape_.b_stride + column, b_depth_.data(),
                              block.depth, group_columns(share, piece.panel), group, width_,
                              piece_floats_);
      }
      block.b = group + member * piece_floats_;
    } else if (packs_ || block.columns % ukernels_.lanes != 0) {
      pack_piece(share.b, piece.k, block.depth, column, share.packed);
      block.b = share.packed;
    } else {
      block.b = share.b + piece.k * shape_.b_stride + column;
      block.b_depth = b_depth_.data();
    }
  }

  // How many columns are packed together, from `panel` on.
  std::int64_t group_columns(const Share& share, std::int64_t panel) const {
    return std::min(std::min(panel + group_panels_, share.panels.end) * width_, shape_.n) -
           panel * width_;
  }

  // The memory of the `next` piece, for `block` to prefetch.
  Lookahead piece_ahead(const Share& share, Piece next, const GemmBlock& block) const {
    const std::int64_t column = next.panel * width_;
    const std::int64_t depth = std::min(piece_depth_, share.depth.end - next.k);
    if (shape_.packed) {
      return Lookahead::stretch(share.b + column * shape_.k + next.k * width_, depth * width_,
                                Microkernels::tiles_in(block.rows), block.depth);
    }
    if (!shape_.transpose_b) {
      if ((next.panel - share.panels.begin) % group_panels_ != 0) return {};
      return Lookahead::rows(share.b + next.k * shape_.b_stride + column,
                             group_columns(share, next.panel), shape_.b_stride);
    }
    // Each column is a stretch of its own.
    return {share.b + column * shape_.b_stride + next.k, width_, shape_.b_stride, 1};
  }

  // Likewise the piece of a transposed a that starts at (row, k).
  Lookahead rows_ahead(const Share& share, std::int64_t row, std::int64_t k) const {
    return Lookahead::rows(share.a + row + k * shape_.a_stride,
                           std::min(block_rows_, share.rows.end - row), shape_.a_stride);
  }

  void pack_piece(const float* b, std::int64_t k, std::int64_t depth, std::int64_t column,
                  float* piece) const {
    const std::int64_t columns = std::min(width_, shape_.n - column);
    if (shape_.transpose_b) {
      ukernels_.pack_transposed(b + column * shape_.b_stride + k, shape_.b_stride, depth, columns,
                                piece, width_);
    } else {
      ukernels_.pack(b + k * shape_.b_stride + column, b_depth_.data(), depth, columns, piece,
                     width_);
    }
  }

  void reduce_splits(const float* partials, float* c, const Epilogue& epilogue) const {
    const std::int64_t grain = kGemmGrain / (splits() * shape_.n);
    parallel_for(batch_size(shape_) * shape_.m, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        const std::int64_t offset =
            batch_offsets(shape_, row / shape_.m).result + row % shape_.m * shape_.result_stride;
        ukernels_.reduce_partials(partials + row * shape_.n, splits(), partial_floats_, shape_.n,
                                  c + offset, epilogue.from(offset, 0));
        epilogue.activate(c + offset, shape_.n);
      }
    });
  }

  MatmulShape shape_;
  const Microkernels& ukernels_;
  std::int64_t width_;  // Of a panel of b.
  std::int64_t panels_;
  ThreadGrid grid_;
  int part_splits_;
  std::int64_t block_rows_;
  std::int64_t slab_depth_;
  std::int64_t piece_depth_;
  bool packs_;  // Otherwise only a partial last panel is packed.
  bool is_b_far_ = shape_.k * shape_.b_stride * 8 > base::cache_sizes().level1;  // Beyond L1.
  bool is_b_cached_;               // Whether a slab of it stays in L2.
  std::int64_t group_panels_ = 1;  // How many are packed together.
  std::int64_t piece_floats_ = 0;  // Of a piece of b, if a run packs any.
  Copy copy_ = Copy::none;
  std::int64_t copy_floats_ = 0;     // For each piece of a slab.
  std::int64_t partial_floats_ = 0;  // For each split.
  std::int64_t a_row_step_;
  std::int64_t a_depth_step_;
  std::int64_t c_row_step_;
  Offsets a_rows_;
  Offsets a_depth_;
  Offsets copy_depth_;
  Offsets b_depth_;
  Offsets packed_depth_;
  Offsets c_rows_;
  Offsets row_vectors_;  // Where each vector of columns starts in b, if a is a single row.
};

}  // namespace

std::unique_ptr<Gemm> plan_blocked_matmul(MatmulShape shape) {
  return std::make_unique<BlockedMatmul>(std::move(shape));
}

}  // namespace cornu::kernels
