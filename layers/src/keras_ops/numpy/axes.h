#pragma once

#include <utility>

#include "keras_ops/table.h"

namespace cornu::detail {

/// The input and its "axis", which is `fallback` if absent. For None, as in NumPy, the flattened
/// input and axis 0.
std::pair<Tensor, int> along_axis(OpArguments& in, const std::optional<Ints>& fallback = {});

}  // namespace cornu::detail
