#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// A variable's value after a write, given the new value and the old. Gradients go to the old: as
/// in eager code, each read counts as the variable itself, and nothing flows through an assignment.
extern const Op kAssigned;

}  // namespace cornu::detail
