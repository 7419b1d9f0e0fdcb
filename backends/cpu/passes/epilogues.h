#pragma once

#include "compiler/rewriter.h"

namespace cornu::detail::cpu {

/// Moves a sum, a scaling by invariant factors, a clamp or a ReLU's gradient into the epilogue of
/// the node before it.
void absorb_into_epilogue(Rewriter& rewriter, const Node& node);

}  // namespace cornu::detail::cpu
