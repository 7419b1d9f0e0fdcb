#pragma once

#include <string_view>

#include "cornu/framework/internal/backend.h"

namespace cornu::detail::gpu {

struct Plugin;

/// The CUDA plug-in, loaded at the first call. Throws `UnsupportedError` if it cannot be.
const Plugin& cuda_plugin();

/// The backend of "cuda" or "cuda:N", opened at the first call. Throws `UnsupportedError`, with the
/// reason, if it cannot be.
Backend& cuda_backend(std::string_view name);

}  // namespace cornu::detail::gpu
