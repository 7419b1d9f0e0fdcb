#include "recurrence/fused_projection.h"

#include <algorithm>
#include <array>

namespace cornu::kernels {
namespace {

// Enough terms to repay loading and storing a tile of sums, and few enough that a panel of their
// gradients fits the first-level cache.
constexpr std::int64_t kCollectedRows = 128;
static_assert(kCollectedRows >= kGroupRows);
constexpr std::int64_t kStripFloats = odd_lines(kCollectedRows * kLineFloats);

}  // namespace

PackedFactor::PackedFactor(std::int64_t depth, std::int64_t columns)
    : tile_(current_tile()),
      depth_(depth),
      columns_(columns),
      width_(tile_.panel_width(columns)),
      adjacent_(multiples_of(1, depth)),
      stored_rows_(multiples_of(columns, depth)),
      packed_rows_(multiples_of(width_, depth)) {}

void PackedFactor::pack(const float* matrix, bool transposed, float* packed) const {
  for (std::int64_t first = 0; first < columns_; first += width_) {
    const std::int64_t count = std::min(width_, columns_ - first);
    float* const panel = packed + first * depth_;
    if (transposed) {
      tile_.pack_transposed(matrix + first * depth_, depth_, depth_, count, panel, width_);
    } else {
      tile_.pack(matrix + first, stored_rows_.data(), depth_, count, panel, width_);
    }
  }
}

void PackedFactor::multiply(const Block& block, const float* packed) const {
  Block part = block;
  part.a_depth = adjacent_.data();
  part.b_depth = packed_rows_.data();
  part.depth = part.run = depth_;
  for (std::int64_t first = 0; first < columns_; first += width_) {
    part.b = packed + first * depth_;
    part.c = block.c + first;
    part.columns = std::min(width_, columns_ - first);
    part.epilogue = block.epilogue.from(first, first);
    tile_.multiply(part);
  }
}

StepGradients::StepGradients(const RecurrenceRule& rule, const RecurrenceShape& shape,
                             const Sweep& sweep)
    : shape_(shape),
      sweep_(sweep),
      tile_(current_tile()),
      has_products_(rule.cell == Cell::gru_reset_after),
      columns_(gate_count(rule.cell) * shape.units),
      stride_(odd_lines(columns_)),
      steps_(kCollectedRows / sweep.group_rows()),
      kernel_(columns_, shape.features),
      seen_columns_(shape.features + shape.units + 2),
      seen_start_((has_products_ ? 2 : 1) * kCollectedRows * stride_),
      strips_start_(seen_start_ + round_up(seen_columns_, kLineFloats)),
      sums_start_(strips_start_ + divide_up(seen_columns_, kLineFloats) * kStripFloats),
      part_floats_(sums_start_ + seen_columns_ * stride_),
      strip_rows_(rows_in_strips(seen_columns_, kStripFloats)),
      strip_depth_(multiples_of(kLineFloats, kCollectedRows)),
      sum_rows_(multiples_of(stride_, seen_columns_)) {}

void StepGradients::start(const RecurrenceInputs& inputs, RecurrenceBackward& arrays,
                          float* scratch) const {
  arrays.projected = scratch;
  arrays.products = has_products_ ? scratch + kCollectedRows * stride_ : nullptr;
  run_parts(sweep_.parts(), [&](int part) {
    std::fill_n(scratch + part * part_floats_, part_floats_, 0.0F);
    if (part == 0 && arrays.input != nullptr) {
      kernel_.pack(inputs.kernel, true, scratch + sweep_.parts() * part_floats_);
    }
  });
}

void StepGradients::end_step(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                             const Piece& piece) const {
  if (piece.step % steps_ != 0) return;
  const std::int64_t features = shape_.features;
  float* const own = arrays.projected + piece.part * part_floats_;
  std::array<std::int64_t, kCollectedRows> grad_rows;
  std::array<std::int64_t, kCollectedRows> input_rows;
  std::int64_t count = 0;
  for (std::int64_t step = piece.step; step < std::min(piece.step + steps_, shape_.steps); ++step) {
    for (std::int64_t row = piece.rows.begin; row < piece.rows.end; ++row) {
      const std::int64_t position = row * shape_.steps + sweep_.time_of(step);
      if (inputs.mask != nullptr && inputs.mask[position] == 0) {
        if (arrays.input != nullptr)
          std::fill_n(arrays.input + position * features, features, 0.0F);
        continue;
      }
      float* seen = own + seen_start_;
      seen = std::copy_n(inputs.input + position * features, features, seen);
      *seen++ = 1;
      seen = std::copy_n(arrays.trail.previous + position * shape_.units, shape_.units, seen);
      *seen = 1;
      tile_.pack_panels(own + seen_start_, strip_depth_.data(), 1, seen_columns_,
                        own + strips_start_ + strip_depth_[count], kLineFloats, kStripFloats);
      grad_rows[count] = offset(piece, step, row);
      input_rows[count++] = position * features;
    }
  }

  Block block{.a = own + strips_start_,
              .a_depth = strip_depth_.data(),
              .b_depth = grad_rows.data(),
              .depth = count,
              .accumulate = true};
  const bool has_gaps = count == 0 || grad_rows[count - 1] - grad_rows[0] > (count - 1) * stride_;
  if (!has_gaps) block.run = count;
  if (has_products_) {
    add_products(block, {0, features + 1}, arrays.projected, own + sums_start_);
    add_products(block, {features + 1, seen_columns_}, arrays.products, own + sums_start_);
  } else {
    add_products(block, {0, seen_columns_ - 1}, arrays.projected, own + sums_start_);
  }
  if (arrays.input == nullptr) return;
  kernel_.multiply({.a = arrays.projected,
                    .a_rows = grad_rows.data(),
                    .c = arrays.input,
                    .c_rows = input_rows.data(),
                    .rows = count},
                   arrays.projected + sweep_.parts() * part_floats_);
}

void StepGradients::add_products(Block block, Range rows, const float* grads, float* sums) const {
  block.a_rows = strip_rows_.data() + rows.begin;
  block.c_rows = sum_rows_.data() + rows.begin;
  block.rows = rows.end - rows.begin;
  const std::int64_t columns = round_up(columns_, tile_.lanes);
  const std::int64_t width = tile_.panel_width(columns);
  for (std::int64_t first = 0; first < columns; first += width) {
    block.b = grads + first;
    block.c = sums + first;
    block.columns = std::min(width, columns - first);
    tile_.multiply(block);
  }
}

void StepGradients::finish(const RecurrenceBackward& arrays) const {
  const auto result_row = [&](std::int64_t row) {
    if (row < shape_.features) return arrays.kernel + row * columns_;
    if (row == shape_.features) return arrays.input_bias;
    if (row == seen_columns_ - 1) return arrays.bias;
    return arrays.weights + (row - shape_.features - 1) * columns_;
  };
  const std::int64_t grain = kProductGrain / (sweep_.parts() * columns_);
  parallel_for(seen_columns_, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      if (float* const result = result_row(row)) {
        tile_.add_up(arrays.projected + sums_start_ + sum_rows_[row], sweep_.parts(), part_floats_,
                     columns_, result, {});
      }
    }
  });
}

}  // namespace cornu::kernels
