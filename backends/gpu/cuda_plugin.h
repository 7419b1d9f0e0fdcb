#pragma once

namespace cornu::detail::gpu {

struct Plugin;

/// The CUDA plug-in, loaded at the first call. Throws `UnsupportedError` if it cannot be.
const Plugin& cuda_plugin();

}  // namespace cornu::detail::gpu
