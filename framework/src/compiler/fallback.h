#pragma once

#include <span>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// Whether `apply_fallback` can compute the op from others.
bool has_fallback(const Signature& signature);

/// Computes an op that has no kernel for these inputs: widened if they are storage-only, or
/// else by its decomposition.
Tensors apply_fallback(const Op& op, Inputs inputs, std::span<const TensorSpec> outputs,
                       const Attrs& attrs);

}  // namespace cornu::detail
