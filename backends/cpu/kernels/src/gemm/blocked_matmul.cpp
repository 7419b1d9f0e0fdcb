#include <algorithm>
#include <limits>
#include <utility>

#include "cornu/base/machine.h"
#include "cornu/kernels/base.h"
#include "gemm/matmul_plans.h"
#include "gemm/microkernels.h"

namespace cornu::kernels {
namespace {

// The thread grid: how many ways each dimension is split. A part takes one share of each.
struct Grid {
  int batch = 1;
  int rows = 1;
  int columns = 1;
  int depth = 1;

  int parts() const { return batch * rows * columns * depth; }
};

// Roughly the cycles that the slowest part takes.
double cost_of(const Grid& grid, const MatmulShape& shape, const Microkernels& ukernels,
               std::int64_t width) {
  constexpr double kMultiplyAdd = 0.5;
  constexpr double kFetchVector = 3;  // From the shared cache, or another core's.
  constexpr double kBarrierCost = 1500;
  const auto share = [](std::int64_t count, int parts) {
    return static_cast<double>(divide_up(count, parts));
  };
  const auto lanes = static_cast<double>(ukernels.lanes);
  const double rows = share(shape.m, grid.rows);
  const double depth = share(shape.k, grid.depth);
  const double vectors = share(divide_up(shape.n, width), grid.columns) * width / lanes;
  // Unpacked weights were last written by an optimizer, whose threads each take whole rows. So only
  // a thread that takes a range of the depth finds them in its own core's caches.
  const bool fetches_far =
      !shape.packed && !shape.transpose_a && !shape.transpose_b && grid.depth == 1;
  const double one = kMultiplyAdd * rows * depth * vectors +
                     kFetchVector * depth * ((fetches_far ? 2 : 1) * vectors + rows / lanes) +
                     (grid.depth > 1 ? 2 * kFetchVector * rows * vectors + kBarrierCost : 0);
  return share(batch_size(shape), grid.batch) * one;
}

Grid choose_grid(const MatmulShape& shape, const Microkernels& ukernels, std::int64_t width) {
  // With fewer rows than this, fetching b takes longer than multiplying.
  constexpr std::int64_t kMemoryBoundRows = 4;
  const std::int64_t batch = batch_size(shape);
  const int parts = gemm_parts(batch * std::max(shape.m, kMemoryBoundRows) *
                               divide_up(shape.n, ukernels.lanes) * shape.k);
  Grid best;
  double least = std::numeric_limits<double>::infinity();
  // Each axis takes the most that the others leave, so a count with awkward factors wastes little.
  for (int b = 1; b <= std::min<std::int64_t>(parts, batch); ++b) {
    for (int k = 1; k <= (batch == 1 ? parts : 1); ++k) {
      for (int n = 1; n <= std::min<std::int64_t>(parts / (b * k), divide_up(shape.n, width));
           ++n) {
        const auto m = static_cast<int>(std::min<std::int64_t>(parts / (b * k * n), shape.m));
        const Grid grid{.batch = b, .rows = m, .columns = n, .depth = k};
        if (const double cost = cost_of(grid, shape, ukernels, width); cost < least) {
          least = cost;
          best = grid;
        }
      }
    }
  }
  return best;
}

// A cache-blocked GEMM in the manner of BLIS. Each part cuts its share into blocks: some rows of a
// (MC), some panels of b (NC) and some depth (KC), which together stay in the L2 cache. The
// micro-kernel reads a in place, unless it is transposed and large.
class BlockedMatmul final : public Gemm {
 public:
  explicit BlockedMatmul(MatmulShape shape)
      : shape_(std::move(shape)),
        ukernels_(current_microkernels()),
        width_(ukernels_.panel_width(shape_.n)),
        panels_(divide_up(shape_.n, width_)),
        grid_(choose_grid(shape_, ukernels_, width_)) {
    constexpr std::int64_t kWholeTiles = 24;  // A multiple of the tallest tiles' heights.
    const base::CacheSizes& caches = base::cache_sizes();
    const std::int64_t budget = caches.level2 / 4 / sizeof(float);
    const std::int64_t rows = divide_up(shape_.m, grid_.rows);
    block_depth_ =
        even_block_size(divide_up(shape_.k, grid_.depth), choose_block_depth(rows, width_));
    const std::int64_t most_rows = std::clamp<std::int64_t>(budget / block_depth_, 48, 384);
    block_rows_ = std::min(rows, round_up(even_block_size(rows, most_rows), kWholeTiles));
    const std::int64_t panels = divide_up(divide_up(shape_.n, width_), grid_.columns);
    block_panels_ =
        even_block_size(panels, std::max<std::int64_t>(budget / (block_depth_ * width_), 1));
    // A panel that only one block of rows reads need not be kept. Neighbouring ones are still
    // packed together, since long rows come from memory much faster than short ones.
    keeps_panels_ = block_rows_ < rows || !shape_.transpose_b;

    const bool fits_level1 = shape_.k * shape_.b_stride * 8 <= caches.level1;
    packs_ = shape_.transpose_b || (!fits_level1 && worth_packing(rows, width_, shape_.b_stride));
    if (shape_.packed) {
      packed_depth_ = multiples_of(width_, block_depth_);
    } else if (packs_ || shape_.n % ukernels_.lanes != 0) {
      const std::int64_t kept = packs_ && keeps_panels_ ? block_panels_ : 1;
      packed_floats_ = kept * panel_floats();
      packed_depth_ = multiples_of(width_, block_depth_);
    }
    // Each term of a transposed a lies in another line, and often in another page.
    if (shape_.transpose_a && panels > 1 && shape_.k * shape_.a_stride * 4 > caches.level1) {
      strip_floats_ = round_up(block_rows_, kLineFloats) * block_depth_;
      strip_depth_ = multiples_of(kLineFloats, block_depth_);
      strip_rows_ = rows_in_strips(block_rows_, kLineFloats * block_depth_);
    }
    // A single row takes its terms one by one, and not in blocks.
    const std::int64_t longest = shape_.m == 1 ? kMaxPartialDepth / 16 : kMaxPartialDepth;
    part_splits_ =
        static_cast<int>(std::max<std::int64_t>(divide_up(shape_.k, longest * grid_.depth), 1));
    if (splits() > 1)
      partial_floats_ = round_up(batch_size(shape_) * shape_.m * shape_.n, kLineFloats);

    a_row_step_ = shape_.transpose_a ? 1 : shape_.a_stride;
    a_depth_step_ = shape_.transpose_a ? shape_.a_stride : 1;
    c_row_step_ = splits() > 1 ? shape_.n : shape_.result_stride;
    a_rows_ = multiples_of(a_row_step_, block_rows_);
    c_rows_ = multiples_of(c_row_step_, block_rows_);
    a_depth_ = multiples_of(a_depth_step_, block_depth_);
    if (!shape_.transpose_b) b_depth_ = multiples_of(shape_.b_stride, block_depth_);

    if (shape_.m == 1 && a_depth_step_ == 1 && (shape_.packed || !shape_.transpose_b)) {
      for (std::int64_t j = 0; j < shape_.n; j += ukernels_.lanes) {
        row_vectors_.push_back(shape_.packed ? (j - j % width_) * shape_.k + j % width_ : j);
      }
    }
  }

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
    const std::int64_t pieces = divide_up(shape_.k, block_depth_);
    parallel_for(divide_up(shape_.n, width_) * pieces, kGemmGrain / (block_depth_ * width_),
                 [&](std::int64_t begin, std::int64_t end) {
                   for (std::int64_t index = begin; index < end; ++index) {
                     const std::int64_t k = index % pieces * block_depth_;
                     const std::int64_t column = index / pieces * width_;
                     const GemmBlock block{.columns = std::min(width_, shape_.n - column),
                                           .depth = std::min(block_depth_, shape_.k - k)};
                     pack_panel(b, k, column, block, packed + column * shape_.k + k * width_);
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
  std::int64_t panel_floats() const { return odd_lines(block_depth_ * width_); }
  std::int64_t part_floats() const { return packed_floats_ + strip_floats_; }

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
  }

  void multiply(const Share& share) const {
    if (!row_vectors_.empty()) return multiply_row(share);
    for (std::int64_t first = share.panels.begin; first < share.panels.end;
         first += block_panels_) {
      const Range panels{first, std::min(first + block_panels_, share.panels.end)};
      std::int64_t k = share.depth.begin;
      do {  // Without depth there is still an epilogue.
        for (std::int64_t row = share.rows.begin; row < share.rows.end; row += block_rows_) {
          multiply_block(share, row, panels, k);
        }
        k += block_depth_;
      } while (k < share.depth.end);
    }
  }

  void multiply_block(const Share& share, std::int64_t row, Range panels, std::int64_t k) const {
    GemmBlock block{.a = share.a + row * a_row_step_ + k * a_depth_step_,
                    .a_rows = a_rows_.data(),
                    .a_depth = a_depth_.data(),
                    .c_rows = c_rows_.data(),
                    .rows = std::min(block_rows_, share.rows.end - row),
                    .depth = std::min(block_depth_, share.depth.end - k),
                    .accumulate = k > share.depth.begin};
    block.run = block.depth;
    if (!shape_.transpose_a) block.paired = block.depth;
    if (strip_floats_ > 0) {
      float* const strips = share.packed + packed_floats_;
      ukernels_.pack_panels(block.a, a_depth_.data(), block.depth, block.rows, strips, kLineFloats,
                            kLineFloats * block_depth_);
      block.a = strips;
      block.a_rows = strip_rows_.data();
      block.a_depth = strip_depth_.data();
    }
    const bool packs_together = packs_ && !shape_.packed && !shape_.transpose_b;
    if (packs_together && row == share.rows.begin) {
      const std::int64_t first = panels.begin * width_;
      ukernels_.pack_panels(share.b + k * shape_.b_stride + first, b_depth_.data(), block.depth,
                            std::min(panels.end * width_, shape_.n) - first, share.packed, width_,
                            panel_floats());
    }
    for (std::int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const std::int64_t column = panel * width_;
      const std::int64_t offset = row * c_row_step_ + column;
      block.columns = std::min(width_, shape_.n - column);
      block.c = share.c + offset;
      if (k + block.depth == share.depth.end) block.epilogue = share.epilogue.from(offset, column);
      if (shape_.packed) {
        block.b = share.b + column * shape_.k + k * width_;
        block.b_depth = packed_depth_.data();
      } else if (packs_ || block.columns % ukernels_.lanes != 0) {
        const std::int64_t slot = packs_ && keeps_panels_ ? panel - panels.begin : 0;
        float* const packed = share.packed + slot * panel_floats();
        if (row == share.rows.begin && !packs_together)
          pack_panel(share.b, k, column, block, packed);
        block.b = packed;
        block.b_depth = packed_depth_.data();
      } else {
        block.b = share.b + k * shape_.b_stride + column;
        block.b_depth = b_depth_.data();
      }
      ukernels_.gemm(block);
    }
  }

  void pack_panel(const float* b, std::int64_t k, std::int64_t column, const GemmBlock& block,
                  float* panel) const {
    if (shape_.transpose_b) {
      ukernels_.pack_transposed(b + column * shape_.b_stride + k, shape_.b_stride, block.depth,
                                block.columns, panel, width_);
    } else {
      ukernels_.pack(b + k * shape_.b_stride + column, b_depth_.data(), block.depth, block.columns,
                     panel, width_);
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
      }
    });
  }

  MatmulShape shape_;
  const Microkernels& ukernels_;
  std::int64_t width_;  // Of a panel of b.
  std::int64_t panels_;
  Grid grid_;
  int part_splits_;
  std::int64_t block_rows_;
  std::int64_t block_panels_;
  std::int64_t block_depth_;
  bool packs_;  // Otherwise only a partial last panel is packed.
  bool keeps_panels_;
  std::int64_t packed_floats_ = 0;   // For each part.
  std::int64_t strip_floats_ = 0;    // For each part, if a is packed: in strips as wide as a line.
  std::int64_t partial_floats_ = 0;  // For each split.
  std::int64_t a_row_step_;
  std::int64_t a_depth_step_;
  std::int64_t c_row_step_;
  Offsets a_rows_;
  Offsets a_depth_;
  Offsets b_depth_;
  Offsets packed_depth_;
  Offsets strip_rows_;
  Offsets strip_depth_;
  Offsets c_rows_;
  Offsets row_vectors_;  // Where each vector of columns starts in b, if a is a single row.
};

}  // namespace

std::unique_ptr<Gemm> plan_blocked_matmul(MatmulShape shape) {
  return std::make_unique<BlockedMatmul>(std::move(shape));
}

}  // namespace cornu::kernels
