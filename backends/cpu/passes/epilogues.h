#pragma once

#include "compiler/rewriter.h"

namespace cornu::detail::cpu {

/// Epilogue fusion: moves an addition, a scaling by invariant factors, a clamp or a ReLU's gradient
/// into the epilogue of the node that produces its input.
void fuse_epilogue(Rewriter& rewriter, const Node& node);

}  // namespace cornu::detail::cpu
