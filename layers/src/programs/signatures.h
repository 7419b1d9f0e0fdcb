#pragma once

#include "cornu/framework/config.h"
#include "cornu/framework/tree.h"

namespace cornu::detail {

/// Symbolic tensors in the shapes, dtypes and structure that a recorded `pattern` describes.
Tree placeholders_of_pattern(const Config& pattern);

}  // namespace cornu::detail
