#pragma once

#include <span>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// Every op that computes on arrays, whatever the device. The tests run over this list.
std::span<const Op* const> all_ops();

}  // namespace cornu::detail
