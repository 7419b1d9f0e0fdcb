#pragma once

#include "cornu/framework/internal/recurrence.h"
#include "cornu/kernels/recurrence.h"
#include "ops/roles.h"

// The ops "rnn" and "rnn_gradient".

namespace cornu::detail::recurrence {

/// See kernels/recurrence.h. h and c are the initial states among the inputs, and the final ones
/// among the outputs. The gradient op reads the trail, and takes and gives the gradients of the
/// forward op's results and arguments under their roles.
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
};

/// The attribute of both ops.
struct Settings {
  kernels::RecurrenceRule rule = {};
  Roles inputs = {};
  Roles outputs = {};
  bool packed = false;  ///< Set by the compiler: the weights are in the kernel's own layout.

  CellKind kind() const { return static_cast<CellKind>(rule.cell); }
  bool operator==(const Settings&) const = default;
};

static_assert(static_cast<int>(CellKind::gru_reset_before) ==
              static_cast<int>(kernels::Cell::gru_reset_before));

Tensors decompose(Inputs inputs, const Attrs& attrs);
Tensors decompose_gradient(Inputs inputs, const Attrs& attrs);

}  // namespace cornu::detail::recurrence
