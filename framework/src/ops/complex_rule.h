#pragma once

#include "cornu/framework/internal/op.h"

// Ops on complex numbers are split into ops on their real and imaginary parts before anything
// records them. So no kernel, compiler pass or derivative rule needs to know complex numbers.

namespace cornu::detail {

/// Whether the call has complex inputs or is a cast to them, and the op cannot take them whole.
bool needs_complex_rule(const Op& op, Inputs inputs, const Attrs& attrs);

/// Computes such a call from ops on reals. Throws `TypeError` for an op that has no complex form.
Tensors apply_complex_rule(const Op& op, Inputs inputs, const Attrs& attrs);

}  // namespace cornu::detail
