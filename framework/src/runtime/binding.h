#pragma once

#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

/// The kernel to run on `backend`: its own, that of a branch or loop, or, if the op has no fallback
/// either, the CPU's between copies. Empty if there is none.
Kernel kernel_for(const Signature& signature, Backend& backend);

/// The kernel of an op that holds graphs, such as a loop, with those compiled for `backend`; or
/// of a host function; an empty one for any other op. It steers from the host.
Kernel bind_control(const Signature& signature, Backend& backend);

}  // namespace cornu::detail
