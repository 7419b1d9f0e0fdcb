#pragma once

#include <cudnn.h>

#include <memory>

#include "gpu/runtime.h"

namespace cornu::detail::gpu {

/// Chooses cuDNN's algorithm for `descriptor` on the GPU `ordinal`. Null if there is none.
std::unique_ptr<DnnPlan> make_dnn_plan(int ordinal, cudnnHandle_t handle,
                                       const DnnDescriptor& descriptor);

/// See `Plugin::check`.
void check_dnn_descriptor(const DnnDescriptor& descriptor);

}  // namespace cornu::detail::gpu
