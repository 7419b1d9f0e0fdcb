#include "cornu/kernels/recurrence.h"

#include <algorithm>
#include <array>
#include <optional>

#include "cornu/base/machine.h"
#include "recurrence/fused_projection.h"
#include "recurrence/schedule.h"

namespace cornu::kernels {
namespace {

// `array + offset`, for an array that the cell may not have.
template <typename Float>
Float* offset_or_null(Float* array, std::int64_t offset) {
  return array == nullptr ? nullptr : array + offset;
}

void copy_units(const float* from, Range units, float* to) {
  if (to != nullptr) std::copy(from + units.begin, from + units.end, to + units.begin);
}

void clear_units(float* row, const GateSpan& span, int gates) {
  for (int gate = 0; row != nullptr && gate < gates; ++gate) {
    std::fill(row + gate * span.stride + span.units.begin,
              row + gate * span.stride + span.units.end, 0.0F);
  }
}

// What the two passes share.
template <typename Arrays>
class ScheduledPass : public RecurrencePass<Arrays> {
 protected:
  ScheduledPass(const RecurrenceRule& rule, const RecurrenceShape& shape, bool backward, int phases)
      : cell_(rule.cell),
        gates_(gate_count(rule.cell)),
        shape_(shape),
        schedule_(rule, shape, backward, phases),
        functions_(current_gate_functions()) {}

  // The scratch holds the tasks' rows, then the packed weights, then whatever a pass adds.
  std::int64_t shared_floats() const {
    return round_up(schedule_.scratch_floats() + schedule_.panels().packed_floats(), kLineFloats);
  }

  // Where a sample's time step starts in an array of (batch, steps, units).
  std::int64_t offset(std::int64_t row, std::int64_t time) const {
    return (row * shape_.steps + time) * shape_.units;
  }

  const float* dropout_of(const RecurrenceInputs& inputs, int gate, std::int64_t row) const {
    return offset_or_null(inputs.dropout, (gate * shape_.batch + row) * shape_.units);
  }

  float* scratch_row(const StepTask& task, std::int64_t index, int slot = 0) const {
    return task.scratch + index * schedule_.scratch_stride() + slot * task.span.recurrent_stride;
  }

  using LiveRows = std::array<std::int64_t, kGroupRows>;

  // Applies `place` to each live sample.
  template <typename Place>
  static LiveRows live_rows(const StepTask& task, const Place& place) {
    LiveRows rows;
    std::transform(task.live.begin(), task.live.begin() + task.live_count, rows.begin(), place);
    return rows;
  }

  // A GEMM block with a row for each live sample, and its result in the scratch.
  GemmBlock live_block(const StepTask& task, const LiveRows& rows) const {
    return {.a_rows = rows.data(),
            .c = task.scratch,
            .c_rows = schedule_.scratch_rows(),
            .rows = task.live_count};
  }

  template <typename Body>
  static void for_each_masked(const StepTask& task, const Body& body) {
    std::int64_t next = 0;
    for (std::int64_t row = task.rows.begin; row < task.rows.end; ++row) {
      if (next < task.live_count && task.live[next] == row) {
        ++next;
      } else {
        body(row);
      }
    }
  }

  Cell cell_;
  int gates_;
  RecurrenceShape shape_;
  RecurrenceSchedule schedule_;
  const GateFunctions& functions_;
};

// The forward pass. A step reads its states from the saved activations, and writes the next step's
// there.
class ForwardPass final : public ScheduledPass<RecurrenceForward> {
 public:
  ForwardPass(const RecurrenceRule& rule, const RecurrenceShape& shape)
      : ScheduledPass(rule, shape, false, rule.cell == Cell::gru_reset_before ? 2 : 1) {
    if (shape.features > 0) kernel_.emplace(shape.features, gates_ * shape.units);
  }

  std::size_t scratch_bytes() const override {
    return (shared_floats() + (kernel_ ? kernel_->floats() : 0)) * sizeof(float);
  }

  void run(const RecurrenceInputs& given, const RecurrenceForward& given_arrays,
           void* scratch) const override {
    auto* const floats = static_cast<float*>(scratch);
    RecurrenceInputs inputs = given;
    RecurrenceForward arrays = given_arrays;
    if (kernel_) {
      kernel_->pack(given.kernel, false, floats + shared_floats());
      inputs.kernel = floats + shared_floats();
      arrays.projected = arrays.saved.gates;
    }
    if (!inputs.packed && should_pack()) {
      schedule_.pack(given.weights, floats + schedule_.scratch_floats());
      inputs.weights = floats + schedule_.scratch_floats();
      inputs.packed = true;
    }
    for (std::int64_t row = 0; row < shape_.batch; ++row) {
      const States first = states_before(arrays, row, 0);
      copy_units(arrays.initial_h + row * shape_.units, {0, shape_.units}, first.h);
      copy_units(offset_or_null(arrays.initial_c, row * shape_.units), {0, shape_.units}, first.c);
    }
    schedule_.run(inputs.mask, floats, [&](const StepTask& task, int phase) {
      if (kernel_ && phase == 0) project(inputs, arrays, task);
      if (cell_ != Cell::gru_reset_before) {
        multiply(inputs, arrays, task, {0, gates_});
      } else if (phase == 0) {
        multiply(inputs, arrays, task, {0, 2});
        return activate(functions_.gru_gates, arrays, task);
      } else {
        multiply(inputs, arrays, task, {2, 3});
      }
      activate(functions_.forward[static_cast<int>(cell_)], arrays, task);
      complete(arrays, task);
    });
  }

 private:
  struct States {
    float* h;
    float* c;
  };

  // The micro-kernel reads whole vectors, and packing costs as much as a few steps of one sample.
  bool should_pack() const {
    return schedule_.panels().padded_units() != shape_.units || shape_.batch * shape_.steps > 8;
  }

  States states_before(const RecurrenceForward& arrays, std::int64_t row, std::int64_t step) const {
    if (step == shape_.steps) {
      return {arrays.final_h + row * shape_.units,
              offset_or_null(arrays.final_c, row * shape_.units)};
    }
    const std::int64_t at = offset(row, schedule_.time_of(step));
    return {arrays.saved.previous + at, cell_ == Cell::lstm ? arrays.saved.extra + at : nullptr};
  }

  void project(const RecurrenceInputs& inputs, const RecurrenceForward& arrays,
               const StepTask& task) const {
    const auto rows_of = [&](std::int64_t width) {
      return live_rows(task, [&](auto row) { return (row * shape_.steps + task.time) * width; });
    };
    const LiveRows from = rows_of(shape_.features);
    const LiveRows to = rows_of(gates_ * shape_.units);
    kernel_->multiply({.a = inputs.input,
                       .a_rows = from.data(),
                       .c = arrays.saved.gates,
                       .c_rows = to.data(),
                       .rows = task.live_count,
                       .epilogue = {.bias = arrays.input_bias}},
                      inputs.kernel);
  }

  void multiply(const RecurrenceInputs& inputs, const RecurrenceForward& arrays,
                const StepTask& task, Range gates) const {
    const LiveRows rows = live_rows(task, [&](auto row) { return offset(row, task.time); });
    GemmBlock block = live_block(task, rows);
    block.a = arrays.saved.previous;
    // Odd steps go backwards through the weights, and so start with those that are still cached.
    const auto zigzag = [&](Range range, std::int64_t i) {
      return task.step % 2 == 0 ? i : range.begin + range.end - 1 - i;
    };
    for (std::int64_t i = gates.begin; i < gates.end; ++i) {
      const auto gate = static_cast<int>(zigzag(gates, i));
      if (scale_states(inputs, arrays, task, gate)) {
        block.a = scratch_row(task, 0, gates_);
        block.a_rows = schedule_.scratch_rows();
      }
      block.c = scratch_row(task, 0, gate);
      if (block.rows == 1 && inputs.packed) {
        schedule_.panels().multiply_row(block.a + block.a_rows[0], inputs.weights, gate,
                                        task.panels, block.c);
        continue;
      }
      for (std::int64_t j = task.panels.begin; j < task.panels.end; ++j) {
        schedule_.panels().multiply(block, inputs.weights, inputs.packed, gate,
                                    zigzag(task.panels, j));
      }
    }
  }

  // If the gate sees h through dropout or the reset gate, puts that in the scratch's spare slot.
  bool scale_states(const RecurrenceInputs& inputs, const RecurrenceForward& arrays,
                    const StepTask& task, int gate) const {
    const bool resets = cell_ == Cell::gru_reset_before && gate == 2;
    if (!resets && inputs.dropout == nullptr) return false;
    for (std::int64_t i = 0; i < task.live_count; ++i) {
      const std::int64_t at = offset(task.live[i], task.time);
      const float* h = arrays.saved.previous + at;
      const float* const reset = resets ? arrays.saved.gates + gates_ * at + shape_.units : nullptr;
      for (const float* factor : {dropout_of(inputs, gate, task.live[i]), reset}) {
        if (factor == nullptr) continue;
        functions_.multiply(h, factor, {0, shape_.units}, scratch_row(task, i, gates_));
        h = scratch_row(task, i, gates_);
      }
    }
    return true;
  }

  void activate(GateFunctions::Forward function, const RecurrenceForward& arrays,
                const StepTask& task) const {
    for (std::int64_t i = 0; i < task.live_count; ++i) {
      const std::int64_t at = offset(task.live[i], task.time);
      const States next = states_before(arrays, task.live[i], task.step + 1);
      function(task.span, {.projected = arrays.projected + gates_ * at,
                           .recurrent = scratch_row(task, i),
                           .bias = arrays.bias,
                           .h = arrays.saved.previous + at,
                           .extra = offset_or_null(arrays.saved.extra, at),
                           .gates = arrays.saved.gates + gates_ * at,
                           .next_h = next.h,
                           .next_c = next.c});
    }
  }

  // Carries the masked samples' states over, and writes the sequence.
  void complete(const RecurrenceForward& arrays, const StepTask& task) const {
    for_each_masked(task, [&](std::int64_t row) {
      const std::int64_t at = offset(row, task.time);
      const States now = states_before(arrays, row, task.step);
      const States next = states_before(arrays, row, task.step + 1);
      copy_units(now.h, task.span.units, next.h);
      copy_units(now.c, task.span.units, next.c);
      clear_units(arrays.saved.gates + gates_ * at, task.span, gates_);
      if (cell_ == Cell::gru_reset_after) clear_units(arrays.saved.extra + at, task.span, 1);
    });
    if (arrays.sequence == nullptr) return;
    for (std::int64_t row = task.rows.begin; row < task.rows.end; ++row) {
      copy_units(states_before(arrays, row, task.step + 1).h, task.span.units,
                 arrays.sequence + offset(row, task.time));
    }
  }

  std::optional<PackedMatrix> kernel_;
};

// The backward pass. The arrays for the initial states' gradients hold the current states' on the
// way back.
class BackwardPass final : public ScheduledPass<RecurrenceBackward> {
 public:
  BackwardPass(const RecurrenceRule& rule, const RecurrenceShape& shape)
      : ScheduledPass(rule, shape, true, rule.cell == Cell::gru_reset_before ? 3 : 2) {
    if (shape.features > 0) gradients_.emplace(rule, shape, schedule_);
  }

  std::size_t scratch_bytes() const override {
    return (shared_floats() + (gradients_ ? gradients_->scratch_floats() : 0)) * sizeof(float);
  }

  void run(const RecurrenceInputs& given, const RecurrenceBackward& given_arrays,
           void* scratch) const override {
    auto* const floats = static_cast<float*>(scratch);
    RecurrenceInputs inputs = given;
    schedule_.pack(given.weights, floats + schedule_.scratch_floats());
    inputs.weights = floats + schedule_.scratch_floats();
    RecurrenceBackward arrays = given_arrays;
    if (gradients_) gradients_->start(inputs, arrays, floats + shared_floats());
    copy_units(arrays.final_h, {0, shape_.batch * shape_.units}, arrays.initial_h);
    copy_units(arrays.final_c, {0, shape_.batch * shape_.units}, arrays.initial_c);
    schedule_.run(inputs.mask, floats, [&](const StepTask& task, int phase) {
      if (phase == 0) return backward_gates(arrays, task);
      const bool resets = cell_ == Cell::gru_reset_before;
      if (resets && phase == 1) return backward_reset(inputs, arrays, task);
      backward_state(inputs, arrays, task, resets ? 2 : gates_);
      if (gradients_) gradients_->end_step(inputs, arrays, task);
    });
    if (gradients_) gradients_->reduce_parts(arrays);
  }

 private:
  // Where the gradients of a sample's gates at this step go.
  std::int64_t grads_offset(const StepTask& task, std::int64_t row) const {
    return gradients_ ? gradients_->offset(task, row) : gates_ * offset(row, task.time);
  }

  BackwardRow row_of(const RecurrenceBackward& arrays, const StepTask& task, std::int64_t i) const {
    const std::int64_t at = offset(task.live[i], task.time);
    const std::int64_t grads = grads_offset(task, task.live[i]);
    return {.gates = arrays.saved.gates + gates_ * at,
            .h = offset_or_null(arrays.saved.previous, at),
            .extra = offset_or_null(arrays.saved.extra, at),
            .reset_h_grad = scratch_row(task, i),
            .h_grad = arrays.initial_h + task.live[i] * shape_.units,
            .c_grad = offset_or_null(arrays.initial_c, task.live[i] * shape_.units),
            .projected_grad = arrays.projected + grads,
            .recurrent_grad = offset_or_null(arrays.recurrent, grads)};
  }

  void backward_gates(const RecurrenceBackward& arrays, const StepTask& task) const {
    for (std::int64_t row = task.rows.begin; arrays.sequence && row < task.rows.end; ++row) {
      functions_.add_to(arrays.sequence + offset(row, task.time), nullptr, task.span.units,
                        arrays.initial_h + row * shape_.units);
    }
    for (std::int64_t i = 0; i < task.live_count; ++i) {
      functions_.backward[static_cast<int>(cell_)](task.span, row_of(arrays, task, i));
    }
    for_each_masked(task, [&](std::int64_t row) {
      const std::int64_t at = grads_offset(task, row);
      clear_units(arrays.projected + at, task.span, gates_);
      clear_units(offset_or_null(arrays.recurrent, at), task.span, gates_);
    });
  }

  // Puts in the scratch the sum over `gates` of their grads times their transposed weights.
  void multiply(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                const StepTask& task, int first_gate, int last_gate) const {
    const LiveRows rows = live_rows(task, [&](auto row) { return grads_offset(task, row); });
    GemmBlock block = live_block(task, rows);
    for (std::int64_t panel = task.panels.begin; panel < task.panels.end; ++panel) {
      for (int gate = first_gate; gate < last_gate; ++gate) {
        block.a = (arrays.recurrent ? arrays.recurrent : arrays.projected) + gate * shape_.units;
        block.accumulate = gate > first_gate;
        schedule_.panels().multiply(block, inputs.weights, true, gate, panel);
      }
    }
  }

  void backward_reset(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                      const StepTask& task) const {
    multiply(inputs, arrays, task, 2, 3);
    for (std::int64_t i = 0; i < task.live_count; ++i) {
      if (const float* const factor = dropout_of(inputs, 2, task.live[i])) {
        functions_.multiply(scratch_row(task, i), factor, task.span.units, scratch_row(task, i));
      }
      functions_.gru_reset(task.span, row_of(arrays, task, i));
    }
  }

  // Adds to the gradient of h what comes through the weights of the first `gates` gates.
  void backward_state(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                      const StepTask& task, int gates) const {
    const int together = inputs.dropout == nullptr ? gates : 1;
    for (int gate = 0; gate < gates; gate += together) {
      multiply(inputs, arrays, task, gate, gate + together);
      for (std::int64_t i = 0; i < task.live_count; ++i) {
        functions_.add_to(scratch_row(task, i), dropout_of(inputs, gate, task.live[i]),
                          task.span.units, arrays.initial_h + task.live[i] * shape_.units);
      }
    }
  }

  std::optional<StepGradients> gradients_;
};

class RecurrentPacker final : public Packer {
 public:
  RecurrentPacker(Cell cell, std::int64_t units) : panels_(cell, units) {}

  PackedLayout packed_layout() const override {
    return {.order = PackedLayout::Order::gates,
            .floats = panels_.packed_floats(),
            .width = panels_.width()};
  }

  void pack(const float* weights, float* packed) const override {
    panels_.pack(weights, false, {0, panels_.count()}, packed);
  }

 private:
  GatePanels panels_;
};

}  // namespace

std::unique_ptr<RecurrencePass<RecurrenceForward>> plan_recurrence(const RecurrenceRule& rule,
                                                                   const RecurrenceShape& shape) {
  return std::make_unique<ForwardPass>(rule, shape);
}

std::unique_ptr<RecurrencePass<RecurrenceBackward>> plan_recurrence_gradient(
    const RecurrenceRule& rule, const RecurrenceShape& shape) {
  return std::make_unique<BackwardPass>(rule, shape);
}

bool worth_projecting(const RecurrenceRule& rule, const RecurrenceShape& shape) {
  constexpr std::int64_t kMinRows = 4;     // For a GEMM at each step to be efficient.
  constexpr std::int64_t kMinTerms = 256;  // For a thread to repay sums of its own.
  const RecurrenceSchedule schedule(rule, {shape.batch, shape.steps, shape.units}, false, 1);
  const std::int64_t rows = shape.batch / schedule.parts();
  const std::int64_t weights = (shape.features + shape.units) * gate_count(rule.cell) * shape.units;
  return rule.cell != Cell::gru_reset_before && shape.features > 0 && !schedule.splits_units() &&
         rows >= kMinRows && rows * shape.steps >= kMinTerms &&
         weights * static_cast<std::int64_t>(sizeof(float)) <= base::cache_sizes().level2;
}

std::unique_ptr<Packer> recurrent_packer(Cell cell, std::int64_t units) {
  return std::make_unique<RecurrentPacker>(cell, units);
}

}  // namespace cornu::kernels
