#pragma once

#include "compiler/rewriter.h"

namespace cornu::detail::cpu {

/// The rule that folds zero padding into the convolution that reads it, so that no padded copy is
/// made. In the backward pass it likewise folds the slice that crops the input's gradient.
void fold_padding(Rewriter& rewriter, const Node& node);

}  // namespace cornu::detail::cpu
