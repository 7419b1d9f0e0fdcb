#pragma once

#include <cudnn.h>

#include <memory>

#include "gpu/runtime.h"

namespace cornu::detail::gpu {

/// Plans `windows` for the handle of the GPU `ordinal`. Null if cuDNN has no algorithm.
std::unique_ptr<WindowPlan> plan_windows(int ordinal, cudnnHandle_t handle, const Windows& windows);

/// See `Plugin::check`.
void check_windows(const Windows& windows);

}  // namespace cornu::detail::gpu
