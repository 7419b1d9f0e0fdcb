#include "recurrence/fused_projection.h"

#include <algorithm>
#include <array>

namespace cornu::kernels {
namespace {

// Enough terms to repay loading and storing a register tile, and few enough that a panel of their
// gradients fits the first-level cache.
constexpr std::int64_t kCollectedRows = 128;
static_assert(kCollectedRows >= kGroupRows);
constexpr std::int64_t kStripFloats = odd_lines(kCollectedRows * kLineFloats);

}  // namespace

PackedMatrix::PackedMatrix(std::int64_t depth, std::int64_t columns)
    : ukernels_(current_microkernels()),
      depth_(depth),
      columns_(columns),
      width_(ukernels_.panel_width(columns)),
      adjacent_(multiples_of(1, depth)),
      stored_rows_(multiples_of(columns, depth)),
      packed_rows_(multiples_of(width_, depth)) {}

void PackedMatrix::pack(const float* matrix, bool transposed, float* packed) const {
  for (std::int64_t first = 0; first < columns_; first += width_) {
    const std::int64_t count = std::min(width_, columns_ - first);
    float* const panel = packed + first * depth_;
    if (transposed) {
      ukernels_.pack_transposed(matrix + first * depth_, depth_, depth_, count, panel, width_);
    } else {
      ukernels_.pack(matrix + first, stored_rows_.data(), depth_, count, panel, width_);
    }
  }
}

void PackedMatrix::multiply(const GemmBlock& block, const float* packed) const {
  GemmBlock part = block;
  part.a_depth = adjacent_.data();
  part.b_depth = packed_rows_.data();
  part.depth = part.run = depth_;
  for (std::int64_t first = 0; first < columns_; first += width_) {
    part.b = packed + first * depth_;
    part.c = block.c + first;
    part.columns = std::min(width_, columns_ - first);
    part.epilogue = block.epilogue.from(first, first);
    ukernels_.gemm(part);
  }
}

StepGradients::StepGradients(const RecurrenceRule& rule, const RecurrenceShape& shape,
                             const RecurrenceSchedule& schedule)
    : shape_(shape),
      schedule_(schedule),
      ukernels_(current_microkernels()),
      has_recurrent_grad_(rule.cell == Cell::gru_reset_after),
      columns_(gate_count(rule.cell) * shape.units),
      stride_(odd_lines(columns_)),
      steps_(kCollectedRows / schedule.group_rows()),
      kernel_(columns_, shape.features),
      operand_columns_(shape.features + shape.units + 2),
      operands_start_((has_recurrent_grad_ ? 2 : 1) * kCollectedRows * stride_),
      strips_start_(operands_start_ + round_up(operand_columns_, kLineFloats)),
      sums_start_(strips_start_ + divide_up(operand_columns_, kLineFloats) * kStripFloats),
      part_floats_(sums_start_ + operand_columns_ * stride_),
      strip_rows_(rows_in_strips(operand_columns_, kStripFloats)),
      strip_depth_(multiples_of(kLineFloats, kCollectedRows)),
      sum_rows_(multiples_of(stride_, operand_columns_)) {}

void StepGradients::start(const RecurrenceInputs& inputs, RecurrenceBackward& arrays,
                          float* scratch) const {
  arrays.projected = scratch;
  arrays.recurrent = has_recurrent_grad_ ? scratch + kCollectedRows * stride_ : nullptr;
  run_parts(schedule_.parts(), [&](int part) {
    std::fill_n(scratch + part * part_floats_, part_floats_, 0.0F);
    if (part == 0 && arrays.input != nullptr) {
      kernel_.pack(inputs.kernel, true, scratch + schedule_.parts() * part_floats_);
    }
  });
}

void StepGradients::end_step(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                             const StepTask& task) const {
  if (task.step % steps_ != 0) return;
  const std::int64_t features = shape_.features;
  float* const own = arrays.projected + task.part * part_floats_;
  std::array<std::int64_t, kCollectedRows> grad_rows;
  std::array<std::int64_t, kCollectedRows> input_rows;
  std::int64_t count = 0;
  for (std::int64_t step = task.step; step < std::min(task.step + steps_, shape_.steps); ++step) {
    for (std::int64_t row = task.rows.begin; row < task.rows.end; ++row) {
      const std::int64_t position = row * shape_.steps + schedule_.time_of(step);
      if (inputs.mask != nullptr && inputs.mask[position] == 0) {
        if (arrays.input != nullptr)
          std::fill_n(arrays.input + position * features, features, 0.0F);
        continue;
      }
      float* operands = own + operands_start_;
      operands = std::copy_n(inputs.input + position * features, features, operands);
      *operands++ = 1;
      operands =
          std::copy_n(arrays.saved.previous + position * shape_.units, shape_.units, operands);
      *operands = 1;
      ukernels_.pack_panels(own + operands_start_, strip_depth_.data(), 1, operand_columns_,
                            own + strips_start_ + strip_depth_[count], kLineFloats, kStripFloats);
      grad_rows[count] = offset(task, step, row);
      input_rows[count++] = position * features;
    }
  }

  GemmBlock block{.a = own + strips_start_,
                  .a_depth = strip_depth_.data(),
                  .b_depth = grad_rows.data(),
                  .depth = count,
                  .accumulate = true};
  const bool has_gaps = count == 0 || grad_rows[count - 1] - grad_rows[0] > (count - 1) * stride_;
  if (!has_gaps) block.run = count;
  if (has_recurrent_grad_) {
    accumulate_gemm(block, {0, features + 1}, arrays.projected, own + sums_start_);
    accumulate_gemm(block, {features + 1, operand_columns_}, arrays.recurrent, own + sums_start_);
  } else {
    accumulate_gemm(block, {0, operand_columns_ - 1}, arrays.projected, own + sums_start_);
  }
  if (arrays.input == nullptr) return;
  kernel_.multiply({.a = arrays.projected,
                    .a_rows = grad_rows.data(),
                    .c = arrays.input,
                    .c_rows = input_rows.data(),
                    .rows = count},
                   arrays.projected + schedule_.parts() * part_floats_);
}

void StepGradients::accumulate_gemm(GemmBlock block, Range rows, const float* grads,
                                    float* sums) const {
  block.a_rows = strip_rows_.data() + rows.begin;
  block.c_rows = sum_rows_.data() + rows.begin;
  block.rows = rows.end - rows.begin;
  const std::int64_t columns = round_up(columns_, ukernels_.lanes);
  const std::int64_t width = ukernels_.panel_width(columns);
  for (std::int64_t first = 0; first < columns; first += width) {
    block.b = grads + first;
    block.c = sums + first;
    block.columns = std::min(width, columns - first);
    ukernels_.gemm(block);
  }
}

void StepGradients::reduce_parts(const RecurrenceBackward& arrays) const {
  const auto result_row = [&](std::int64_t row) {
    if (row < shape_.features) return arrays.kernel + row * columns_;
    if (row == shape_.features) return arrays.input_bias;
    if (row == operand_columns_ - 1) return arrays.bias;
    return arrays.weights + (row - shape_.features - 1) * columns_;
  };
  const std::int64_t grain = kGemmGrain / (schedule_.parts() * columns_);
  parallel_for(operand_columns_, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      if (float* const result = result_row(row)) {
        ukernels_.reduce_partials(arrays.projected + sums_start_ + sum_rows_[row],
                                  schedule_.parts(), part_floats_, columns_, result, {});
      }
    }
  });
}

}  // namespace cornu::kernels
