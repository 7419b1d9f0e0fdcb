#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// Copies the bytes into the `DType` that is its attribute, which is not bool. The last axis takes
/// up any difference in the size of an element.
extern const Op kBitcast;

}  // namespace cornu::detail
