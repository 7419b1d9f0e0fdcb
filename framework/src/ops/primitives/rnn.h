#pragma once

#include "cornu/base/sequence.h"
#include "cornu/framework/internal/recurrence.h"
#include "ops/primitives/operand_set.h"

// The ops "rnn" and "rnn_gradient".

namespace cornu::detail::recurrence {

/// The operands of both ops, which the CPU kernels describe. h and c are the initial states among
/// the inputs, and the final ones among the outputs. The gradient op reads the trail, and takes and
/// gives the gradients of the forward op's results and arguments under their roles.
///
/// The last three can stand in for `kProjected`. The gradient op then reads the first two, and
/// gives the gradients of all weights too. That form decomposes into the other and products.
enum Role : std::uint8_t {
  kProjected,
  kWeights,
  kBias,
  kDropout,
  kMask,
  kH,
  kC,
  kSequence,
  kGates,
  kPrevious,
  kExtra,
  kProducts,
  kInput,
  kKernel,
  kInputBias,
  kRoleCount,
};

/// The attribute of both ops.
struct Settings {
  base::RecurrenceRule rule = {};
  OperandSet inputs = {};
  OperandSet outputs = {};
  bool packed = false;  ///< Set by the compiler: the weights are in the kernel's own layout.

  CellKind kind() const { return static_cast<CellKind>(rule.cell); }
  bool operator==(const Settings&) const = default;
};

static_assert(static_cast<int>(CellKind::gru_reset_before) ==
              static_cast<int>(base::Cell::gru_reset_before));

extern const Op kRecurrence;
extern const Op kGradient;

/// Where the input stands that has the steps, and either the features or the gates.
int leading_position(const Settings& settings);

/// The sizes, from the shapes of that input and of h.
base::RecurrenceShape sizes_of(const Settings& settings, const Shape& leading, const Shape& h);

/// The ops, in the form that has `kProjected`, as scans of plain ops.
Tensors scan_forward(Inputs inputs, const Settings& settings);
Tensors scan_backward(Inputs inputs, const Settings& settings);

}  // namespace cornu::detail::recurrence
