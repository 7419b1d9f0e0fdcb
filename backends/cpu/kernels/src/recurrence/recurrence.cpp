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
Float* into(Float* array, std::int64_t offset) {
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
class SweptPass : public RecurrencePass<Arrays> {
 protected:
  SweptPass(const RecurrenceRule& rule, const RecurrenceShape& shape, bool backward, int phases)
      : cell_(rule.cell),
        gates_(gate_count(rule.cell)),
        shape_(shape),
        sweep_(rule, shape, backward, phases),
        functions_(current_gate_functions()) {}

  // The scratch holds the pieces', then the packed weights, then whatever a pass adds.
  std::int64_t shared_floats() const {
    return round_up(sweep_.scratch_floats() + sweep_.panels().packed_floats(), kLineFloats);
  }

  // Where a sample's time step starts in an array of (batch, steps, units).
  std::int64_t offset(std::int64_t row, std::int64_t time) const {
    return (row * shape_.steps + time) * shape_.units;
  }

  const float* dropout_of(const RecurrenceInputs& inputs, int gate, std::int64_t row) const {
    return into(inputs.dropout, (gate * shape_.batch + row) * shape_.units);
  }

  float* scratch_row(const Piece& piece, std::int64_t index, int slot = 0) const {
    return piece.scratch + index * sweep_.scratch_stride() + slot * piece.span.product_stride;
  }

  using LiveRows = std::array<std::int64_t, kGroupRows>;

  // Applies `place` to each live sample.
  template <typename Place>
  static LiveRows live_rows(const Piece& piece, const Place& place) {
    LiveRows rows;
    std::transform(piece.live.begin(), piece.live.begin() + piece.live_count, rows.begin(), place);
    return rows;
  }

  // A product for the live samples, into the scratch.
  Block live_block(const Piece& piece, const LiveRows& rows) const {
    return {.a_rows = rows.data(),
            .c = piece.scratch,
            .c_rows = sweep_.scratch_rows(),
            .rows = piece.live_count};
  }

  template <typename Body>
  static void for_each_masked(const Piece& piece, const Body& body) {
    std::int64_t next = 0;
    for (std::int64_t row = piece.rows.begin; row < piece.rows.end; ++row) {
      if (next < piece.live_count && piece.live[next] == row) {
        ++next;
      } else {
        body(row);
      }
    }
  }

  Cell cell_;
  int gates_;
  RecurrenceShape shape_;
  Sweep sweep_;
  const GateFunctions& functions_;
};

// A step reads its states from the trail, and writes the next step's there.
class ForwardPass final : public SweptPass<RecurrenceForward> {
 public:
  ForwardPass(const RecurrenceRule& rule, const RecurrenceShape& shape)
      : SweptPass(rule, shape, false, rule.cell == Cell::gru_reset_before ? 2 : 1) {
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
      arrays.projected = arrays.trail.gates;
    }
    if (!inputs.packed && should_pack()) {
      sweep_.pack(given.weights, floats + sweep_.scratch_floats());
      inputs.weights = floats + sweep_.scratch_floats();
      inputs.packed = true;
    }
    for (std::int64_t row = 0; row < shape_.batch; ++row) {
      const States first = states_before(arrays, row, 0);
      copy_units(arrays.initial_h + row * shape_.units, {0, shape_.units}, first.h);
      copy_units(into(arrays.initial_c, row * shape_.units), {0, shape_.units}, first.c);
    }
    sweep_.run(inputs.mask, floats, [&](const Piece& piece, int phase) {
      if (kernel_ && phase == 0) project(inputs, arrays, piece);
      if (cell_ != Cell::gru_reset_before) {
        multiply(inputs, arrays, piece, {0, gates_});
      } else if (phase == 0) {
        multiply(inputs, arrays, piece, {0, 2});
        return activate(functions_.gru_gates, arrays, piece);
      } else {
        multiply(inputs, arrays, piece, {2, 3});
      }
      activate(functions_.finish[static_cast<int>(cell_)], arrays, piece);
      complete(arrays, piece);
    });
  }

 private:
  struct States {
    float* h;
    float* c;
  };

  // The tile reads whole vectors, and a copy costs as much as a few steps of one sample.
  bool should_pack() const {
    return sweep_.panels().padded_units() != shape_.units || shape_.batch * shape_.steps > 8;
  }

  States states_before(const RecurrenceForward& arrays, std::int64_t row, std::int64_t step) const {
    if (step == shape_.steps) {
      return {arrays.final_h + row * shape_.units, into(arrays.final_c, row * shape_.units)};
    }
    const std::int64_t at = offset(row, sweep_.time_of(step));
    return {arrays.trail.previous + at, cell_ == Cell::lstm ? arrays.trail.extra + at : nullptr};
  }

  void project(const RecurrenceInputs& inputs, const RecurrenceForward& arrays,
               const Piece& piece) const {
    const auto rows_of = [&](std::int64_t width) {
      return live_rows(piece, [&](auto row) { return (row * shape_.steps + piece.time) * width; });
    };
    const LiveRows from = rows_of(shape_.features);
    const LiveRows to = rows_of(gates_ * shape_.units);
    kernel_->multiply({.a = inputs.input,
                       .a_rows = from.data(),
                       .c = arrays.trail.gates,
                       .c_rows = to.data(),
                       .rows = piece.live_count,
                       .epilogue = {.bias = arrays.input_bias}},
                      inputs.kernel);
  }

  void multiply(const RecurrenceInputs& inputs, const RecurrenceForward& arrays, const Piece& piece,
                Range gates) const {
    const LiveRows rows = live_rows(piece, [&](auto row) { return offset(row, piece.time); });
    Block block = live_block(piece, rows);
    block.a = arrays.trail.previous;
    // Odd steps go backwards through the weights, and so start with those that are still cached.
    const auto in_turn = [&](Range range, std::int64_t i) {
      return piece.step % 2 == 0 ? i : range.begin + range.end - 1 - i;
    };
    for (std::int64_t i = gates.begin; i < gates.end; ++i) {
      const auto gate = static_cast<int>(in_turn(gates, i));
      if (scale_states(inputs, arrays, piece, gate)) {
        block.a = scratch_row(piece, 0, gates_);
        block.a_rows = sweep_.scratch_rows();
      }
      block.c = scratch_row(piece, 0, gate);
      for (std::int64_t j = piece.panels.begin; j < piece.panels.end; ++j) {
        sweep_.panels().multiply(block, inputs.weights, inputs.packed, gate,
                                 in_turn(piece.panels, j));
      }
    }
  }

  // If the gate sees h through dropout or the reset gate, puts that in the scratch's spare slot.
  bool scale_states(const RecurrenceInputs& inputs, const RecurrenceForward& arrays,
                    const Piece& piece, int gate) const {
    const bool resets = cell_ == Cell::gru_reset_before && gate == 2;
    if (!resets && inputs.dropout == nullptr) return false;
    for (std::int64_t i = 0; i < piece.live_count; ++i) {
      const std::int64_t at = offset(piece.live[i], piece.time);
      const float* h = arrays.trail.previous + at;
      const float* const reset = resets ? arrays.trail.gates + gates_ * at + shape_.units : nullptr;
      for (const float* factor : {dropout_of(inputs, gate, piece.live[i]), reset}) {
        if (factor == nullptr) continue;
        functions_.multiply(h, factor, {0, shape_.units}, scratch_row(piece, i, gates_));
        h = scratch_row(piece, i, gates_);
      }
    }
    return true;
  }

  void activate(GateFunctions::Forward function, const RecurrenceForward& arrays,
                const Piece& piece) const {
    for (std::int64_t i = 0; i < piece.live_count; ++i) {
      const std::int64_t at = offset(piece.live[i], piece.time);
      const States next = states_before(arrays, piece.live[i], piece.step + 1);
      function(piece.span, {.projected = arrays.projected + gates_ * at,
                            .products = scratch_row(piece, i),
                            .bias = arrays.bias,
                            .h = arrays.trail.previous + at,
                            .extra = into(arrays.trail.extra, at),
                            .gates = arrays.trail.gates + gates_ * at,
                            .next_h = next.h,
                            .next_c = next.c});
    }
  }

  // Carries the masked samples' states over, and writes the sequence.
  void complete(const RecurrenceForward& arrays, const Piece& piece) const {
    for_each_masked(piece, [&](std::int64_t row) {
      const std::int64_t at = offset(row, piece.time);
      const States now = states_before(arrays, row, piece.step);
      const States next = states_before(arrays, row, piece.step + 1);
      copy_units(now.h, piece.span.units, next.h);
      copy_units(now.c, piece.span.units, next.c);
      clear_units(arrays.trail.gates + gates_ * at, piece.span, gates_);
      if (cell_ == Cell::gru_reset_after) clear_units(arrays.trail.extra + at, piece.span, 1);
    });
    if (arrays.sequence == nullptr) return;
    for (std::int64_t row = piece.rows.begin; row < piece.rows.end; ++row) {
      copy_units(states_before(arrays, row, piece.step + 1).h, piece.span.units,
                 arrays.sequence + offset(row, piece.time));
    }
  }

  std::optional<PackedFactor> kernel_;
};

// The gradients of the initial states serve as those of the current ones on the way back.
class BackwardPass final : public SweptPass<RecurrenceBackward> {
 public:
  BackwardPass(const RecurrenceRule& rule, const RecurrenceShape& shape)
      : SweptPass(rule, shape, true, rule.cell == Cell::gru_reset_before ? 3 : 2) {
    if (shape.features > 0) gradients_.emplace(rule, shape, sweep_);
  }

  std::size_t scratch_bytes() const override {
    return (shared_floats() + (gradients_ ? gradients_->scratch_floats() : 0)) * sizeof(float);
  }

  void run(const RecurrenceInputs& given, const RecurrenceBackward& given_arrays,
           void* scratch) const override {
    auto* const floats = static_cast<float*>(scratch);
    RecurrenceInputs inputs = given;
    sweep_.pack(given.weights, floats + sweep_.scratch_floats());
    inputs.weights = floats + sweep_.scratch_floats();
    RecurrenceBackward arrays = given_arrays;
    if (gradients_) gradients_->start(inputs, arrays, floats + shared_floats());
    copy_units(arrays.final_h, {0, shape_.batch * shape_.units}, arrays.initial_h);
    copy_units(arrays.final_c, {0, shape_.batch * shape_.units}, arrays.initial_c);
    sweep_.run(inputs.mask, floats, [&](const Piece& piece, int phase) {
      if (phase == 0) return unwind_gates(arrays, piece);
      const bool resets = cell_ == Cell::gru_reset_before;
      if (resets && phase == 1) return unwind_reset(inputs, arrays, piece);
      pass_back(inputs, arrays, piece, resets ? 2 : gates_);
      if (gradients_) gradients_->end_step(inputs, arrays, piece);
    });
    if (gradients_) gradients_->finish(arrays);
  }

 private:
  // Where the gradients of a sample's gates at this step go.
  std::int64_t grads_offset(const Piece& piece, std::int64_t row) const {
    return gradients_ ? gradients_->offset(piece, row) : gates_ * offset(row, piece.time);
  }

  BackwardRow row_of(const RecurrenceBackward& arrays, const Piece& piece, std::int64_t i) const {
    const std::int64_t at = offset(piece.live[i], piece.time);
    const std::int64_t grads = grads_offset(piece, piece.live[i]);
    return {.gates = arrays.trail.gates + gates_ * at,
            .h = into(arrays.trail.previous, at),
            .extra = into(arrays.trail.extra, at),
            .candidate_product = scratch_row(piece, i),
            .h_grad = arrays.initial_h + piece.live[i] * shape_.units,
            .c_grad = into(arrays.initial_c, piece.live[i] * shape_.units),
            .projected_grad = arrays.projected + grads,
            .product_grad = into(arrays.products, grads)};
  }

  void unwind_gates(const RecurrenceBackward& arrays, const Piece& piece) const {
    for (std::int64_t row = piece.rows.begin; arrays.sequence && row < piece.rows.end; ++row) {
      functions_.add_to(arrays.sequence + offset(row, piece.time), nullptr, piece.span.units,
                        arrays.initial_h + row * shape_.units);
    }
    for (std::int64_t i = 0; i < piece.live_count; ++i) {
      functions_.unwind[static_cast<int>(cell_)](piece.span, row_of(arrays, piece, i));
    }
    for_each_masked(piece, [&](std::int64_t row) {
      const std::int64_t at = grads_offset(piece, row);
      clear_units(arrays.projected + at, piece.span, gates_);
      clear_units(into(arrays.products, at), piece.span, gates_);
    });
  }

  // Puts in the scratch the sum over `gates` of their grads times their transposed weights.
  void multiply(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                const Piece& piece, int first_gate, int last_gate) const {
    const LiveRows rows = live_rows(piece, [&](auto row) { return grads_offset(piece, row); });
    Block block = live_block(piece, rows);
    for (std::int64_t panel = piece.panels.begin; panel < piece.panels.end; ++panel) {
      for (int gate = first_gate; gate < last_gate; ++gate) {
        block.a = (arrays.products ? arrays.products : arrays.projected) + gate * shape_.units;
        block.accumulate = gate > first_gate;
        sweep_.panels().multiply(block, inputs.weights, true, gate, panel);
      }
    }
  }

  void unwind_reset(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                    const Piece& piece) const {
    multiply(inputs, arrays, piece, 2, 3);
    for (std::int64_t i = 0; i < piece.live_count; ++i) {
      if (const float* const factor = dropout_of(inputs, 2, piece.live[i])) {
        functions_.multiply(scratch_row(piece, i), factor, piece.span.units, scratch_row(piece, i));
      }
      functions_.gru_reset(piece.span, row_of(arrays, piece, i));
    }
  }

  // Adds to the gradient of h what comes through the weights of the first `gates` gates.
  void pass_back(const RecurrenceInputs& inputs, const RecurrenceBackward& arrays,
                 const Piece& piece, int gates) const {
    const int together = inputs.dropout == nullptr ? gates : 1;
    for (int gate = 0; gate < gates; gate += together) {
      multiply(inputs, arrays, piece, gate, gate + together);
      for (std::int64_t i = 0; i < piece.live_count; ++i) {
        functions_.add_to(scratch_row(piece, i), dropout_of(inputs, gate, piece.live[i]),
                          piece.span.units, arrays.initial_h + piece.live[i] * shape_.units);
      }
    }
  }

  std::optional<StepGradients> gradients_;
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
  constexpr std::int64_t kLeastRows = 4;     // For a product at each step to be efficient.
  constexpr std::int64_t kLeastTerms = 256;  // For a thread to repay sums of its own.
  const Sweep sweep(rule, {shape.batch, shape.steps, shape.units}, false, 1);
  const std::int64_t rows = shape.batch / sweep.parts();
  const std::int64_t weights = (shape.features + shape.units) * gate_count(rule.cell) * shape.units;
  return rule.cell != Cell::gru_reset_before && shape.features > 0 && !sweep.shares_units() &&
         rows >= kLeastRows && rows * shape.steps >= kLeastTerms &&
         weights * static_cast<std::int64_t>(sizeof(float)) <= base::cache_sizes().level2;
}

std::int64_t packed_recurrent_size(Cell cell, std::int64_t units) {
  return GatePanels(cell, units).packed_floats();
}

void pack_recurrent_weights(Cell cell, std::int64_t units, const float* weights, float* packed) {
  const GatePanels panels(cell, units);
  panels.pack(weights, false, {0, panels.count()}, packed);
}

}  // namespace cornu::kernels
