#pragma once

#include "cornu/framework/host_function.h"
#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

/// The op of `host_function`, which calls the user's code from within a graph.
extern const Op kHostFunction;

/// The kernel of `kHostFunction`, which copies between `backend` and the host.
Kernel bind_host_function(const Signature& signature, Backend& backend);

/// Runs a check on the host: a `host_function` without outputs. `code` must treat each element on
/// its own, so that vmap can check a whole batch in one call.
void check_on_host(HostCode code, const Tensor& input);

}  // namespace cornu::detail
