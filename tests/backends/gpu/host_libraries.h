#pragma once

#include "gpu/runtime.h"

// Reference implementations of cuBLAS and cuDNN, after their manuals.

namespace cornu::detail::gpu {

void gemm_on_host(const Gemm& gemm, const void* a, const void* b, void* c);

void dnn_on_host(const DnnDescriptor& descriptor, const void* a, const void* b, void* result);

}  // namespace cornu::detail::gpu
