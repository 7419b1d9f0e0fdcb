#pragma once

#include <vector>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/tree.h"

// Converts between trees and the flat lists that graphs take and return. Unlike in `Tree::flatten`,
// a tensor's leaves are itself, then its mask and its logits if it has them.

namespace cornu::detail {

/// Visits the leaves of `tree` in order.
void for_each_leaf(const Tree& tree, FunctionRef<void(const Tensor&)> visit);

/// The leaves of all `trees`, in order.
std::vector<Tensor> leaves_of(std::span<const Tree> trees);

/// Rebuilds a tree like `pattern` from the front of `leaves`, and advances that past them. If the
/// leaves are `fresh`, so that nobody else holds them, masks and logits are attached to them
/// directly, and otherwise to aliases.
Tree with_leaves(const Tree& pattern, Inputs& leaves, bool fresh);

/// The same for several trees.
std::vector<Tree> with_leaves(std::span<const Tree> patterns, Inputs leaves, bool fresh);

/// Whether both have the same structure, plain values, and shapes and dtypes of leaves.
bool same_leaves(const Tree& a, const Tree& b);

/// The same, but tensors of equal rank may differ in their sizes.
bool same_leaves_but_for_sizes(const Tree& a, const Tree& b);

}  // namespace cornu::detail
