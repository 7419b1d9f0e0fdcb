#pragma once

#include <vector>

#include "cornu/framework/tree.h"

namespace cornu::detail {

/// A symbolic tensor that carries only a shape and a dtype. It belongs to no graph.
Tensor placeholder(const TensorSpec& spec);
/// `tree` with a placeholder for each tensor.
Tree placeholders(const Tree& tree);

/// `tree` with each dictionary sorted by key, which is the order in which Keras flattens it.
Tree sorted_by_key(const Tree& tree);

/// Like `flatten`, but with an undefined tensor for each leaf that is none.
std::vector<Tensor> flatten_with_gaps(const Tree& tree);

/// `cast`, except that the mask stays.
Tensor cast_with_mask(const Tensor& x, DType dtype);

}  // namespace cornu::detail
