#pragma once

#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

extern const Op kHostFunction;

/// The kernel of `kHostFunction`, which copies between `backend` and the host.
Kernel bind_host_function(const Signature& signature, Backend& backend);

}  // namespace cornu::detail
