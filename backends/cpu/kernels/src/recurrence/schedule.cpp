#include "recurrence/schedule.h"

#include <algorithm>
#include <limits>

#include "cornu/base/machine.h"

namespace cornu::kernels {
namespace {

// Threads that split the units take whole panels, so an odd number of wide ones would leave one
// waiting at every step. The width must not depend on the threads, since the packed weights do not.
std::int64_t gate_panel_width(const Microkernels& ukernels, std::int64_t units) {
  const std::int64_t widest = ukernels.panel_width(units);
  if (widest >= units) return widest;
  for (std::int64_t width = widest; width >= 2 * ukernels.lanes; width -= ukernels.lanes) {
    if (round_up(units, ukernels.lanes) % (2 * width) == 0) return width;
  }
  return widest;
}

}  // namespace

GatePanels::GatePanels(Cell cell, std::int64_t units)
    : ukernels_(current_microkernels()),
      gates_(gate_count(cell)),
      units_(units),
      width_(gate_panel_width(ukernels_, units)),
      depth_(multiples_of(1, units)),
      stored_rows_(multiples_of(gates_ * units, units)),
      packed_rows_(multiples_of(width_, units)) {
  for (std::int64_t unit = 0; unit < units; unit += ukernels_.lanes)
    packed_vectors_.push_back(unit / width_ * gates_ * units * width_ + unit % width_);
}

Range GatePanels::units_of(Range panels) const {
  return {panels.begin * width_, std::min(panels.end * width_, units_)};
}

void GatePanels::pack(const float* weights, bool transposed, Range panels, float* packed) const {
  for (std::int64_t panel = panels.begin; panel < panels.end; ++panel) {
    const auto [first, last] = units_of({panel, panel + 1});
    for (int gate = 0; gate < gates_; ++gate) {
      const float* const matrix = weights + gate * units_;
      float* const to = packed + (panel * gates_ + gate) * units_ * width_;
      if (transposed) {
        ukernels_.pack_transposed(matrix + stored_rows_[first], gates_ * units_, units_,
                                  last - first, to, width_);
      } else {
        ukernels_.pack(matrix + first, stored_rows_.data(), units_, last - first, to, width_);
      }
    }
  }
}

void GatePanels::multiply(GemmBlock block, const float* weights, bool packed, int gate,
                          std::int64_t panel) const {
  const auto [first, last] = units_of({panel, panel + 1});
  block.a_depth = depth_.data();
  block.b = weights + (packed ? (panel * gates_ + gate) * units_ * width_ : gate * units_ + first);
  block.b_depth = (packed ? packed_rows_ : stored_rows_).data();
  block.c += first;
  block.columns = round_up(last - first, ukernels_.lanes);
  block.depth = block.run = units_;
  ukernels_.gemm(block);
}

void GatePanels::multiply_row(const float* a, const float* packed, int gate, Range panels,
                              float* c) const {
  const auto [first, last] = units_of(panels);
  ukernels_.gemv({.a = a,
                  .b = packed + gate * units_ * width_,
                  .b_vectors = packed_vectors_.data() + first / ukernels_.lanes,
                  .b_step = width_,
                  .c = c + first,
                  .columns = round_up(last - first, ukernels_.lanes),
                  .depth = units_},
                 {});
}

RecurrenceSchedule::RecurrenceSchedule(const RecurrenceRule& rule, const RecurrenceShape& shape,
                                       bool backward, int phases)
    : rule_(rule),
      shape_(shape),
      backward_(backward),
      phases_(phases),
      panels_(rule.cell, shape.units) {
  choose_parts();
  const std::int64_t rows = divide_up(shape.batch, row_parts_);
  groups_ = divide_up(rows, kGroupRows);
  scratch_stride_ = odd_lines((gate_count(rule.cell) + 1) * panels_.padded_units());
  scratch_rows_ = multiples_of(scratch_stride_, even_block_size(rows, kGroupRows));
}

void RecurrenceSchedule::choose_parts() {
  // In cycles.
  constexpr double kMultiplyAdd = 0.5;
  constexpr double kActivation = 16;
  constexpr double kFetchOwnByte = 1.0 / 32;
  constexpr double kFetchSharedByte = 1.0 / 8;
  constexpr double kBarrierCost = 2000;

  const std::int64_t lanes = current_microkernels().lanes;
  const std::int64_t gates = gate_count(rule_.cell);
  const std::int64_t vectors = gates * panels_.padded_units() / lanes;
  const int parts = parts_for(shape_.batch * shape_.steps * vectors * shape_.units, kGemmGrain);
  double least = std::numeric_limits<double>::infinity();
  const std::int64_t most =
      shape_.features > 0 ? 1 : std::min<std::int64_t>(parts, panels_.count());
  for (int by_units = 1; by_units <= most; ++by_units) {
    const std::int64_t by_rows =
        std::max<std::int64_t>(std::min<std::int64_t>(parts / by_units, shape_.batch), 1);
    const std::int64_t rows = divide_up(shape_.batch, by_rows);
    const std::int64_t own_units = panels_.units_of({0, divide_up(panels_.count(), by_units)}).end;
    const std::int64_t own_vectors = gates * divide_up(own_units, lanes);
    const std::int64_t bytes = own_vectors * lanes * shape_.units * sizeof(float);
    const double fetch = bytes <= base::cache_sizes().level2 ? kFetchOwnByte : kFetchSharedByte;
    const std::int64_t group = even_block_size(rows, kGroupRows);
    const double arithmetic = group * own_vectors * (kMultiplyAdd * shape_.units + kActivation);
    const double exchange =
        phases_ * kBarrierCost + group * shape_.units * sizeof(float) * kFetchSharedByte;
    const double step = divide_up(rows, kGroupRows) *
                        (std::max(arithmetic, bytes * fetch) + (by_units > 1 ? exchange : 0));
    if (step < least) {
      least = step;
      row_parts_ = static_cast<int>(by_rows);
      unit_parts_ = by_units;
    }
  }
}

void RecurrenceSchedule::pack(const float* weights, float* packed) const {
  const auto parts =
      static_cast<int>(std::min<std::int64_t>(row_parts_ * unit_parts_, panels_.count()));
  run_parts(parts, [&](int part) {
    panels_.pack(weights, backward_, share_of(panels_.count(), part, parts), packed);
  });
}

StepTask RecurrenceSchedule::task_of(int part, std::int64_t group, std::int64_t step,
                                     const std::uint8_t* mask, float* scratch) const {
  const Range share = share_of(shape_.batch, part / unit_parts_, row_parts_);
  const std::int64_t count = share.end - share.begin;
  StepTask task;
  task.part = part;
  task.step = step;
  task.time = time_of(step);
  task.rows = {share.begin + count * group / groups_, share.begin + count * (group + 1) / groups_};
  task.panels = share_of(panels_.count(), part % unit_parts_, unit_parts_);
  task.span = {rule_.activation, rule_.recurrent_activation, shape_.units, panels_.padded_units(),
               panels_.units_of(task.panels)};
  task.scratch = scratch + part * part_floats();
  for (std::int64_t row = task.rows.begin; row < task.rows.end; ++row) {
    if (mask == nullptr || mask[row * shape_.steps + task.time] != 0) {
      task.live[task.live_count++] = row;
    }
  }
  return task;
}

}  // namespace cornu::kernels
