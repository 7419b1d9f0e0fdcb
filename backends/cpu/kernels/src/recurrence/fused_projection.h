#pragma once

#include <cstdint>

#include "recurrence/schedule.h"

// The products that need no loop, done inside it all the same: there the gates and their gradients
// are still in the cache, which for small weights saves most of a training step's trips to memory.

namespace cornu::kernels {

/// A matrix of (depth, columns) as the right factor of many small products.
class PackedFactor {
 public:
  PackedFactor(std::int64_t depth, std::int64_t columns);

  std::int64_t floats() const { return round_up(columns_, width_) * depth_; }

  /// From (depth, columns), or if `transposed` from (columns, depth).
  void pack(const float* matrix, bool transposed, float* packed) const;

  /// Completes `block`, whose rows of a are contiguous, with each panel in turn, and runs it.
  void multiply(const Block& block, const float* packed) const;

 private:
  const Tile& tile_;
  std::int64_t depth_;
  std::int64_t columns_;
  std::int64_t width_;
  Offsets adjacent_;
  Offsets stored_rows_;
  Offsets packed_rows_;
};

/// Collects the gates' gradients of a few steps in each thread's scratch, and turns them into those
/// of the input and the weights.
class StepGradients {
 public:
  StepGradients(const RecurrenceRule& rule, const RecurrenceShape& shape, const Sweep& sweep);

  std::int64_t scratch_floats() const { return sweep_.parts() * part_floats_ + kernel_.floats(); }

  /// Prepares the scratch, and points the gates' gradients in `arrays` at it.
  void start(const RecurrenceInputs& inputs, RecurrenceBackward& arrays, float* scratch) const;

  /// Where in those a sample's row for this step is.
  std::int64_t offset(const Piece& piece, std::int64_t row) const {
    return offset(piece, piece.step, row);
  }

  /// Call when the piece's rows are complete.
  void end_step(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                const Piece& piece) const;

  /// Adds up the threads' sums.
  void finish(const RecurrenceBackward& arrays) const;

 private:
  std::int64_t offset(const Piece& piece, std::int64_t step, std::int64_t row) const {
    const std::int64_t slot = step % steps_ * sweep_.group_rows() + row - piece.rows.begin;
    return piece.part * part_floats_ + slot * stride_;
  }

  void add_products(Block block, Range rows, const float* grads, float* sums) const;

  RecurrenceShape shape_;
  const Sweep& sweep_;
  const Tile& tile_;
  bool has_products_;     // Whether h's share of the gates has a gradient of its own.
  std::int64_t columns_;  // Of the gates.
  std::int64_t stride_;   // Of their gradients, and of the sums.
  std::int64_t steps_;    // In one collection.
  PackedFactor kernel_;

  // A part's scratch holds the gates' gradients, then what they were computed from: the latest row
  // of (x, 1, h, 1), and all of them in strips. Then comes a sum for each of those columns: kernel,
  // bias, weights, recurrent bias.
  std::int64_t seen_columns_;
  std::int64_t seen_start_;
  std::int64_t strips_start_;
  std::int64_t sums_start_;
  std::int64_t part_floats_;
  Offsets strip_rows_;
  Offsets strip_depth_;
  Offsets sum_rows_;
};

}  // namespace cornu::kernels
