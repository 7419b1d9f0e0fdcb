#pragma once

#include "compiler/rewrites/editor.h"

namespace cornu::detail {

/// Moves a sum, a scaling by steady factors, a clamp or a ReLU's gradient into the epilogue of the
/// node before it.
void absorb_into_epilogue(Editor& editor, const Node& node);

}  // namespace cornu::detail
