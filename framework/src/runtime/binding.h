#pragma once

#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

/// Whether `apply_fallback` can compute the op from others.
bool has_fallback(const Signature& signature);

/// The kernel to run on `backend`: its own, that of a branch or loop, or, if the op has no fallback
/// either, the CPU's between copies. Empty if there is none.
Kernel kernel_for(const Signature& signature, Backend& backend);

}  // namespace cornu::detail
