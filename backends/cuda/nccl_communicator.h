#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "cornu/framework/internal/communicator.h"

namespace cornu::detail::gpu {

/// A communicator whose calls run on `stream`. Null if a process of `group` lacks NCCL, or two
/// share a GPU.
std::unique_ptr<Communicator> make_nccl_communicator(int ordinal, cudaStream_t stream,
                                                     const Rendezvous& group);

}  // namespace cornu::detail::gpu
