#pragma once

#include "cornu/framework/internal/kernel.h"
#include "cornu/kernels/type.h"

namespace cornu::detail {

/// The kernels' name for `dtype`.
constexpr kernels::Type kernel_type(DType dtype) { return static_cast<kernels::Type>(dtype); }
static_assert(kernel_type(DType::bfloat16) == kernels::Type::bfloat16);
static_assert(kernel_type(DType::boolean) == kernels::Type::boolean);

// Each adds one family of ops, with their CPU kernels.

// Views.
void add_identity_ops(OpRegistry& registry);

// Elementwise arithmetic and random numbers.
void add_elementwise_ops(OpRegistry& registry);
void add_random_ops(OpRegistry& registry);
void add_update_ops(OpRegistry& registry);

// Arrays, indexing and reductions.
void add_array_ops(OpRegistry& registry);
void add_indexing_ops(OpRegistry& registry);
void add_reduction_ops(OpRegistry& registry);
void add_scan_ops(OpRegistry& registry);
void add_composite_op(OpRegistry& registry);
void add_for_each_op(OpRegistry& registry);

// Products and neural networks.
void add_matmul_ops(OpRegistry& registry);
void add_convolution_ops(OpRegistry& registry);
void add_pooling_ops(OpRegistry& registry);
void add_normalization_ops(OpRegistry& registry);
void add_softmax_ops(OpRegistry& registry);
void add_stage_ops(OpRegistry& registry);

// Sequences.
void add_recurrence_ops(OpRegistry& registry);
void add_attention_ops(OpRegistry& registry);

// Control flow and transforms.

}  // namespace cornu::detail
