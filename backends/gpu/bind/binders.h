#pragma once

#include <unordered_map>

#include "gpu/bind/kernel_builder.h"

namespace cornu::detail::gpu {

/// Builds the kernel for `builder.signature()`, or returns false if it does not support the case.
/// The op then runs as its decomposition, or else on the CPU, as an op without a binder does.
using Binder = bool (*)(KernelBuilder& builder);

/// The binder of each op that has kernels.
using KernelTable = std::unordered_map<const Op*, Binder>;

/// Adds the ops whose kernels are all generated source text.
void add_generated_kernels(KernelTable& table);

/// Adds the ops that go to cuBLAS and cuDNN.
void add_library_kernels(KernelTable& table);

}  // namespace cornu::detail::gpu
