#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The rule of an op whose one output has the shape and dtype of its first input.
inline Specs like_first(Inputs inputs, const Attrs&) { return {inputs[0].spec()}; }

}  // namespace cornu::detail
