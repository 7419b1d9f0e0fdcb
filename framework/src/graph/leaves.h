#pragma once

#include <vector>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/tree.h"

// Trees as the flat lists that graphs take and give. Unlike `Tree::flatten`, these carry what
// travels with a tensor: the leaves of one are itself, then its mask and its logits where it has
// them.

namespace cornu::detail {

void for_each_leaf(const Tree& tree, FunctionRef<void(const Tensor&)> visit);

std::vector<Tensor> leaves_of(std::span<const Tree> trees);

/// A tree like `pattern` whose leaves are the first of `leaves`, which moves past them. They must
/// be `fresh`, seen by nobody yet, or else one that gains a mask also gets a new identity.
Tree with_leaves(const Tree& pattern, Inputs& leaves, bool fresh);

/// The same for several trees.
std::vector<Tree> with_leaves(std::span<const Tree> patterns, Inputs leaves, bool fresh);

/// Whether both have the same structure, plain values, and shapes and dtypes of leaves.
bool same_leaves(const Tree& a, const Tree& b);

}  // namespace cornu::detail
