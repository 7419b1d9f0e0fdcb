#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

// Fused RNN, LSTM and GRU kernels over whole sequences, in float32.
//
// The input projection (input times kernel) does not depend on the state. So as a rule the caller
// computes it in one GEMM, and the gradients of all weights too. Where `worth_projecting`, a pass
// can fuse these GEMMs into its loop instead: it then "projects".

namespace cornu::kernels {

/// What both passes read. Below, G stands for the number of gates.
struct RecurrenceInputs {
  const float* weights = nullptr;      ///< (units, G * units).
  bool packed = false;                 ///< `weights` were packed by a `recurrent_packer`.
  const float* dropout = nullptr;      ///< (G, batch, units): each gate's mask for h; or null.
  const std::uint8_t* mask = nullptr;  ///< (batch, steps): 0 leaves the states alone; or null.
  const float* input = nullptr;        ///< (batch, steps, features), if the pass projects.
  const float* kernel = nullptr;       ///< (features, G * units), likewise.
};

/// What the forward pass saves for the backward pass. At a masked step all but the states are 0.
template <typename Float>
struct SavedActivations {
  Float* gates = nullptr;     ///< (batch, steps, G * units), after their activations.
  Float* previous = nullptr;  ///< (batch, steps, units): h before each step.
  /// (batch, steps, units): the LSTM's c before each step, or, for a GRU with reset_after, the term
  /// that the reset gate scales.
  Float* extra = nullptr;
};

/// The arrays of the forward pass. States are (batch, units), and only the LSTM has c.
struct RecurrenceForward {
  const float* projected = nullptr;  ///< The input projection. May alias `saved.gates`.
  const float* bias = nullptr;       ///< (G * units): the recurrent bias, with reset_after.
  const float* initial_h = nullptr;
  const float* initial_c = nullptr;
  float* final_h = nullptr;
  float* final_c = nullptr;
  float* sequence = nullptr;  ///< (batch, steps, units): h after each step; or null.
  SavedActivations<float> saved = {};
  const float* input_bias = nullptr;  ///< (G * units), if the pass projects; or null.
};

/// The arrays of the backward pass. Apart from `saved`, each is the gradient of the forward array
/// of the same name.
struct RecurrenceBackward {
  SavedActivations<const float> saved = {};
  const float* sequence = nullptr;  ///< Null for zeros.
  const float* final_h = nullptr;
  const float* final_c = nullptr;
  float* projected = nullptr;  ///< May be `saved.gates`.
  float* recurrent = nullptr;  ///< Of h * weights, with reset_after; else equal to `projected`.
  float* initial_h = nullptr;
  float* initial_c = nullptr;

  // A pass that projects gives these in place of `projected` and `recurrent`.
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

  /// Runs the pass. Concurrent callers each need their own scratch.
  virtual void run(const RecurrenceInputs& inputs, const Arrays& arrays, void* scratch) const = 0;
};

/// Plans the forward pass.
std::unique_ptr<RecurrencePass<RecurrenceForward>> plan_recurrence(const RecurrenceRule& rule,
                                                                   const RecurrenceShape& shape);

/// Plans the backward pass.
std::unique_ptr<RecurrencePass<RecurrenceBackward>> plan_recurrence_gradient(
    const RecurrenceRule& rule, const RecurrenceShape& shape);

/// Whether fusing the input projection is faster for this shape. Only then may a pass be planned
/// with `shape.features` > 0, and it takes no dropout.
bool worth_projecting(const RecurrenceRule& rule, const RecurrenceShape& shape);

/// Prepacks the recurrent weights for the current instruction set. Without this, a forward pass
/// packs them in each run.
std::unique_ptr<Packer> recurrent_packer(Cell cell, std::int64_t units);

}  // namespace cornu::kernels
