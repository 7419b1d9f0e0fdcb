#pragma once

#include "cornu/base/sequence.h"
#include "cornu/framework/internal/rnn.h"
#include "ops/primitives/operand_set.h"

namespace cornu::detail {

namespace rnn {

/// The operands of `kRnn` and `kRnnGradient`. G is the number of gates.
enum RnnSlot : std::uint8_t {
  // The inputs of `kRnn`.
  kProjected,        ///< (batch, steps, G * units): the sequences times their kernel, plus bias.
  kRecurrentKernel,  ///< (units, G * units).
  kRecurrentBias,    ///< (G * units); only for a GRU with `reset_after`.
  kDropout,          ///< Optional, (G, batch, units): factors of h for each gate.
  kMask,             ///< Optional, boolean (batch, steps): false leaves the states as they are.

  // The initial states among its inputs, and the final ones among its outputs.
  kH,  ///< (batch, units).
  kC,  ///< (batch, units); only for an LSTM.

  // Its other outputs. The last three are activations that it saves for the backward pass.
  kSequence,   ///< Optional, (batch, steps, units): h after each step.
  kGates,      ///< (batch, steps, G * units): the gates after their activations.
  kPreviousH,  ///< (batch, steps, units): h before each step.
  kExtra,      ///< Likewise c for an LSTM; with `reset_after`, the term that the reset scales.

  // An output of `kRnnGradient`, with `reset_after`. For other cells `kProjected` has the same.
  kProducts,  ///< (batch, steps, G * units): the gradient of h times the recurrent kernel.

  // Inputs in place of `kProjected`, with which the op projects the sequences itself.
  kInput,      ///< (batch, steps, features).
  kKernel,     ///< (features, G * units).
  kInputBias,  ///< Optional, (G * units).

  kSlotCount,
};

}  // namespace rnn

/// The attribute of both ops.
struct RnnAttrs {
  base::RecurrenceRule rule = {};
  OperandSet inputs = {};
  OperandSet outputs = {};
  bool packed = false;  ///< Set by the compiler: the weights are in the kernel's own layout.

  CellKind kind() const { return static_cast<CellKind>(rule.cell); }
  bool operator==(const RnnAttrs&) const = default;
};

static_assert(static_cast<int>(CellKind::gru_reset_before) ==
              static_cast<int>(base::Cell::gru_reset_before));

/// A recurrent cell, run over all steps.
extern const Op kRnn;

/// The backward pass of `kRnn`. It takes the recurrent kernel, the dropout, the mask and the saved
/// activations in their slots, and the gradients of the outputs in `kH`, `kC` and `kSequence`. It
/// gives the gradients of `kProjected`, `kProducts` and the initial states.
///
/// If it also takes `kInput` and `kKernel`, it gives those of the sequences and of all weights in
/// place of the first two.
extern const Op kRnnGradient;

namespace rnn {

/// The position of the input that gives the batch, the steps and the dtype: `kInput` if there is
/// one, else `kGates` or `kProjected`.
int leading_position(const RnnAttrs& attrs);

/// The sizes of a use of either op, from the shapes of that input and of h.
base::RecurrenceShape sizes_of(const RnnAttrs& attrs, const Shape& leading, const Shape& h);

/// The decomposition of `kRnn` without `kInput`, as a `scan` of plain ops.
Tensors scan_forward(Inputs inputs, const RnnAttrs& attrs);
/// Likewise that of `kRnnGradient`.
Tensors scan_backward(Inputs inputs, const RnnAttrs& attrs);

}  // namespace rnn
}  // namespace cornu::detail
