#pragma once

#include "cornu/framework/host_function.h"
#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

extern const Op kHostFunction;

/// The kernel of `kHostFunction`, which copies between `backend` and the host.
Kernel bind_host_function(const Signature& signature, Backend& backend);

/// A `host_function` without outputs that looks at each element on its own, so that a batch needs
/// only one call.
void check_on_host(HostCode code, const Tensor& input);

}  // namespace cornu::detail
