#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "cornu/framework/internal/links.h"

namespace cornu::detail::gpu {

/// Links whose calls join `queue`. Null if a process of `group` lacks NCCL, or two share a GPU.
std::unique_ptr<Links> link_by_nccl(int ordinal, cudaStream_t queue, const Group& group);

}  // namespace cornu::detail::gpu
