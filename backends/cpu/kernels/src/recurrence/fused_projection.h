#pragma once

#include <cstdint>

#include "recurrence/schedule.h"

// The input projection and the weight gradients, fused into the time loop. There the gates and
// their gradients are still cached, which for small weights saves most of a training step's memory
// traffic.

namespace cornu::kernels {

/// Packs a matrix of (depth, columns), and uses it as the b of many small GEMMs.
class PackedMatrix {
 public:
  PackedMatrix(std::int64_t depth, std::int64_t columns);

  std::int64_t floats() const { return round_up(columns_, width_) * depth_; }

  /// Packs a matrix that is stored as (depth, columns), or if `transposed` as (columns, depth).
  void pack(const float* matrix, bool transposed, float* packed) const;

  /// Multiplies by the packed matrix. `block` gives a, whose rows are contiguous, and c.
  void multiply(const GemmBlock& block, const float* packed) const;

 private:
  const Microkernels& ukernels_;
  std::int64_t depth_;
  std::int64_t columns_;
  std::int64_t width_;
  Offsets adjacent_;
  Offsets stored_rows_;
  Offsets packed_rows_;
};

/// Computes the gradients of the input and the weights. Each thread collects the gates' gradients
/// of a few steps in its scratch, so that the GEMMs are deep enough.
class StepGradients {
 public:
  StepGradients(const RecurrenceRule& rule, const RecurrenceShape& shape,
                const RecurrenceSchedule& schedule);

  std::int64_t scratch_floats() const {
    return schedule_.parts() * part_floats_ + kernel_.floats();
  }

  /// Prepares the scratch, and points the gates' gradients in `arrays` at it.
  void start(const RecurrenceInputs& inputs, RecurrenceBackward& arrays, float* scratch) const;

  /// The offset of a sample's gate gradients at this step.
  std::int64_t offset(const StepTask& task, std::int64_t row) const {
    return offset(task, task.step, row);
  }

  /// Call when the task's gate gradients are complete. Runs the GEMMs every few steps.
  void end_step(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                const StepTask& task) const;

  /// Adds up the threads' sums.
  void reduce_parts(const RecurrenceBackward& arrays) const;

 private:
  std::int64_t offset(const StepTask& task, std::int64_t step, std::int64_t row) const {
    const std::int64_t slot = step % steps_ * schedule_.group_rows() + row - task.rows.begin;
    return task.part * part_floats_ + slot * stride_;
  }

  void accumulate_gemm(GemmBlock block, Range rows, const float* grads, float* sums) const;

  RecurrenceShape shape_;
  const RecurrenceSchedule& schedule_;
  const Microkernels& ukernels_;
  bool has_recurrent_grad_;  // Whether h * weights has a gradient of its own.
  std::int64_t columns_;     // Of the gates.
  std::int64_t stride_;      // Of their gradients, and of the sums.
  std::int64_t steps_;       // In one collection.
  PackedMatrix kernel_;

  // A part's scratch holds, in order: the gates' gradients; one row of operands (x, 1, h, 1); all
  // collected rows of operands, packed in strips; and a row of sums for each operand column, which
  // are the gradients of the kernel, the bias, the recurrent weights and the recurrent bias.
  std::int64_t operand_columns_;
  std::int64_t operands_start_;
  std::int64_t strips_start_;
  std::int64_t sums_start_;
  std::int64_t part_floats_;
  Offsets strip_rows_;
  Offsets strip_depth_;
  Offsets sum_rows_;
};

}  // namespace cornu::kernels
