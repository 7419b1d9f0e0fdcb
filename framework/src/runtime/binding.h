#pragma once

#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

/// Finds the kernel to run on `backend`: a custom call's, the back end's own, or that of a control
/// flow op. Failing those, an op that has no fallback runs on the CPU, between copies. The result
/// is empty if none applies.
Kernel kernel_for(const Signature& signature, Backend& backend);

/// The kernel of a branch, loop, call or host function; empty for any other op. Its control flow
/// runs on the host, and its subgraphs are compiled for `backend`.
Kernel bind_control(const Signature& signature, Backend& backend);

}  // namespace cornu::detail
