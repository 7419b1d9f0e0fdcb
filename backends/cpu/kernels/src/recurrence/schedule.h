#pragma once

#include <array>
#include <cstdint>

#include "cornu/base/lockstep.h"
#include "cornu/kernels/recurrence.h"
#include "gemm/microkernels.h"
#include "recurrence/gates.h"

namespace cornu::kernels {

/// The most samples that go through the steps together. Their gates stay in cache, and a larger
/// group would not use a fetched weight noticeably better.
inline constexpr std::int64_t kGroupRows = 48;

/// The recurrent weights as one square matrix for each gate, cut into panels of columns.
class GatePanels {
 public:
  GatePanels(Cell cell, std::int64_t units);

  std::int64_t count() const { return divide_up(units_, width_); }
  std::int64_t width() const { return width_; }
  std::int64_t padded_units() const { return round_up(units_, ukernels_.lanes); }
  std::int64_t packed_floats() const { return gates_ * count() * units_ * width_; }
  Range units_of(Range panels) const;

  /// Copies some panels of each gate's matrix, or of its transpose, to their places in `packed`.
  void pack(const float* weights, bool transposed, Range panels, float* packed) const;

  /// Multiplies by one panel of one gate. `block` gives a, and c at unit 0.
  void multiply(GemmBlock block, const float* weights, bool packed, int gate,
                std::int64_t panel) const;

  /// The same for a single row `a`, by several packed panels at once.
  void multiply_row(const float* a, const float* packed, int gate, Range panels, float* c) const;

 private:
  const Microkernels& ukernels_;
  int gates_;
  std::int64_t units_;
  std::int64_t width_;
  Offsets depth_;
  Offsets stored_rows_;
  Offsets packed_rows_;
  Offsets packed_vectors_;  // Where each vector of units starts, in the first gate.
};

/// One thread's share of one time step.
struct StepTask {
  int part;
  std::int64_t step;  ///< How many steps came before, in the forward pass.
  std::int64_t time;  ///< The position in the sequence.
  Range rows;         ///< The samples, masked or not.
  Range panels;
  GateSpan span;
  float* scratch;
  std::int64_t live_count = 0;
  std::array<std::int64_t, kGroupRows> live;  ///< The samples that are not masked.
};

/// Splits a recurrence among threads, by samples and by units, and runs its time loop.
///
/// Samples are independent, so as a rule each thread takes some through all the steps and never
/// waits. With too few samples, or weights that no single cache holds, threads split the units too,
/// and then need a barrier after each phase of each step.
class RecurrenceSchedule {
 public:
  RecurrenceSchedule(const RecurrenceRule& rule, const RecurrenceShape& shape, bool backward,
                     int phases);

  const GatePanels& panels() const { return panels_; }
  int parts() const { return row_parts_ * unit_parts_; }
  bool splits_units() const { return unit_parts_ > 1; }
  /// The most samples in a task.
  std::int64_t group_rows() const { return std::ssize(scratch_rows_); }

  /// The stride between live samples in a task's scratch. A row has a slot for each gate, and a
  /// spare one.
  std::int64_t scratch_stride() const { return scratch_stride_; }
  const std::int64_t* scratch_rows() const { return scratch_rows_.data(); }
  std::int64_t scratch_floats() const {
    return parts() * part_floats() +
           static_cast<std::int64_t>(lockstep().scratch_bytes() / sizeof(float));
  }

  std::int64_t time_of(std::int64_t step) const {
    return rule_.reverse ? shape_.steps - 1 - step : step;
  }

  /// Packs the weights, each panel as far as possible on the thread that will use it.
  void pack(const float* weights, float* packed) const;

  /// Calls `body(task, phase)` for every task and phase. A phase sees all that the earlier ones
  /// wrote for its samples.
  template <typename Body>
  void run(const std::uint8_t* mask, float* scratch, const Body& body) const {
    const auto task_at = [&](int part, std::int64_t iteration) {
      const std::int64_t i = iteration % shape_.steps;
      return task_of(part, iteration / shape_.steps, backward_ ? shape_.steps - 1 - i : i, mask,
                     scratch);
    };
    if (splits_units()) {
      return lockstep().run(scratch + parts() * part_floats(), [&](int part, std::int64_t round) {
        body(task_at(part, round / phases_), static_cast<int>(round % phases_));
      });
    }
    run_parts(row_parts_, [&](int part) {
      for (std::int64_t iteration = 0; iteration < groups_ * shape_.steps; ++iteration) {
        const StepTask task = task_at(part, iteration);
        for (int phase = 0; phase < phases_; ++phase) body(task, phase);
      }
    });
  }

 private:
  void choose_parts();
  base::Lockstep lockstep() const {
    return {row_parts_, unit_parts_, groups_ * shape_.steps * phases_};
  }
  std::int64_t part_floats() const { return group_rows() * scratch_stride_; }
  StepTask task_of(int part, std::int64_t group, std::int64_t step, const std::uint8_t* mask,
                   float* scratch) const;

  RecurrenceRule rule_;
  RecurrenceShape shape_;
  bool backward_;
  int phases_;
  GatePanels panels_;
  int row_parts_ = 1;
  int unit_parts_ = 1;
  std::int64_t groups_;  // Of samples, for each share of the rows.
  std::int64_t scratch_stride_;
  Offsets scratch_rows_;
};

}  // namespace cornu::kernels
