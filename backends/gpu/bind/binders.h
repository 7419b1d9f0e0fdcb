#pragma once

#include <unordered_map>

#include "gpu/bind/kernel_builder.h"

namespace cornu::detail::gpu {

/// Adds the steps of one use of an op, or returns false for a case that it does not cover. That
/// runs through the op's decomposition, as the normalizations, optimizer updates, attention and
/// recurrences always do, or else on the CPU.
using Binder = bool (*)(KernelBuilder& steps);

/// The binder of each op that has kernels.
using KernelTable = std::unordered_map<const Op*, Binder>;

/// Adds the ops whose kernels are all generated source text.
void add_generated_kernels(KernelTable& table);

/// Adds the ops that go to cuBLAS and cuDNN.
void add_library_kernels(KernelTable& table);

}  // namespace cornu::detail::gpu
