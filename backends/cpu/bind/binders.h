#pragma once

#include <cstddef>
#include <unordered_map>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/kernel_type.h"
#include "cornu/kernels/gemm.h"
#include "ops/primitives/epilogue.h"

namespace cornu::detail::cpu {

/// Plans the kernel of one use of an op. It returns an empty one for a case that it does not cover:
/// storage-only dtypes are then widened, and anything else runs through the op's decomposition.
using Binder = Kernel (*)(const Signature& signature);

/// The binder of each op that has kernels.
using KernelTable = std::unordered_map<const Op*, Binder>;

// Each file of this folder adds its binders.
void add_array_kernels(KernelTable& table);
void add_attention_kernels(KernelTable& table);
void add_batch_tile_kernel(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_for_each_kernels(KernelTable& table);
void add_gemm_kernels(KernelTable& table);
void add_indexing_kernels(KernelTable& table);
void add_linalg_kernels(KernelTable& table);
void add_normalization_kernels(KernelTable& table);
void add_numerics_kernels(KernelTable& table);
void add_packing_kernel(KernelTable& table);
void add_pooling_kernels(KernelTable& table);
void add_random_kernels(KernelTable& table);
void add_recurrence_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);
void add_row_update_kernel(KernelTable& table);
void add_softmax_kernels(KernelTable& table);
void add_update_kernels(KernelTable& table);

/// Points an epilogue at its arrays, which are the inputs from `next` on.
kernels::Epilogue epilogue_of(const EpilogueAttrs& epilogue, const Buffers& buffers, int next);

/// `bytes`, rounded up to whole cache lines.
constexpr std::size_t whole_lines(std::size_t bytes) { return (bytes + 63) / 64 * 64; }

}  // namespace cornu::detail::cpu
