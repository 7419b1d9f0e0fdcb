#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "cornu/framework/internal/communicator.h"

namespace cornu::detail::gpu {

/// Communicator whose calls join `queue`. Null if a process of `group` lacks NCCL, or two share a
/// GPU.
std::unique_ptr<Communicator> link_by_nccl(int ordinal, cudaStream_t queue, const Group& group);

}  // namespace cornu::detail::gpu
