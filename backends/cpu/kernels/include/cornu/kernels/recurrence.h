#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"

// A recurrent cell run over whole sequences, in float32. The product of the inputs with their
// kernel needs no loop, so as a rule the caller computes it, and the gradients of all weights too.
// Where `worth_projecting`, a pass can take the inputs themselves and do all that.

namespace cornu::kernels {

/// What both passes read. Below, G stands for the number of gates.
struct RecurrenceInputs {
  const float* weights = nullptr;      ///< (units, G * units).
  bool packed = false;                 ///< `weights` come from `pack_recurrent_weights`.
  const float* dropout = nullptr;      ///< (G, batch, units): factors of each gate's h; or null.
  const std::uint8_t* mask = nullptr;  ///< (batch, steps): 0 leaves the states alone; or null.
  const float* input = nullptr;        ///< (batch, steps, features), if the pass projects.
  const float* kernel = nullptr;       ///< (features, G * units), likewise.
};

/// What the forward pass leaves for the backward pass. At masked steps only the states are not 0.
template <typename Float>
struct SavedActivations {
  Float* gates = nullptr;     ///< (batch, steps, G * units), after their activations.
  Float* previous = nullptr;  ///< (batch, steps, units): h before each step.
  /// Likewise the LSTM's c; or with reset_after, the term that the reset gate scales.
  Float* extra = nullptr;
};

/// The arrays of the forward pass. States are (batch, units), and only the LSTM has c.
struct RecurrenceForward {
  const float* projected = nullptr;  ///< The inputs' share of the gates. May be `trail.gates`.
  const float* bias = nullptr;       ///< (G * units): the recurrent bias, with reset_after.
  const float* initial_h = nullptr;
  const float* initial_c = nullptr;
  float* final_h = nullptr;
  float* final_c = nullptr;
  float* sequence = nullptr;  ///< (batch, steps, units): h after each step; or null.
  SavedActivations<float> trail = {};
  const float* input_bias = nullptr;  ///< (G * units), if the pass projects; or null.
};

/// The arrays of the backward pass. Each but the trail is the gradient of its namesake above.
struct RecurrenceBackward {
  SavedActivations<const float> trail = {};
  const float* sequence = nullptr;  ///< Null for zeros.
  const float* final_h = nullptr;
  const float* final_c = nullptr;
  float* projected = nullptr;  ///< May be `trail.gates`.
  float* products = nullptr;   ///< Of h times the weights, with reset_after; else that is the last.
  float* initial_h = nullptr;
  float* initial_c = nullptr;

  // A pass that projects gives these in place of `projected` and `products`.
  float* input = nullptr;  ///< May be null.
  float* kernel = nullptr;
  float* input_bias = nullptr;  ///< May be null.
  float* weights = nullptr;
  float* bias = nullptr;
};

/// One pass, planned for fixed sizes, the current thread count and the current instruction set.
template <typename Arrays>
class RecurrencePass {
 public:
  virtual ~RecurrencePass() = default;

  /// How much scratch memory `run` needs.
  virtual std::size_t scratch_bytes() const = 0;

  /// Callers with their own scratch may run one plan at the same time.
  virtual void run(const RecurrenceInputs& inputs, const Arrays& arrays, void* scratch) const = 0;
};

std::unique_ptr<RecurrencePass<RecurrenceForward>> plan_recurrence(const RecurrenceRule& rule,
                                                                   const RecurrenceShape& shape);

std::unique_ptr<RecurrencePass<RecurrenceBackward>> plan_recurrence_gradient(
    const RecurrenceRule& rule, const RecurrenceShape& shape);

/// Whether passes may project `shape.features`, as they do only where that is faster. They then
/// take no dropout.
bool worth_projecting(const RecurrenceRule& rule, const RecurrenceShape& shape);

/// How many floats `pack_recurrent_weights` writes.
std::int64_t packed_recurrent_size(Cell cell, std::int64_t units);

/// Arranges the weights for forward passes on the current instruction set, which otherwise do so
/// at each run.
void pack_recurrent_weights(Cell cell, std::int64_t units, const float* weights, float* packed);

}  // namespace cornu::kernels
