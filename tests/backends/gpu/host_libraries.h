#pragma once

#include "gpu/runtime.h"

// What cuBLAS and cuDNN are documented to compute from their arguments.

namespace cornu::detail::gpu {

void multiply_on_host(const Gemm& gemm, const void* a, const void* b, void* c);

void slide_on_host(const Windows& windows, const void* a, const void* b, void* result);

}  // namespace cornu::detail::gpu
