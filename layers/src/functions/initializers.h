#pragma once

#include "cornu/layers/option_function.h"

namespace cornu::detail {

/// `initializer` with the given axes for its fan-in and fan-out. It is unchanged unless it is a
/// variance scaling that has no such axes yet.
Initializer with_fan_axes(const Initializer& initializer, const Ints& input_axes,
                          const Ints& output_axes);

}  // namespace cornu::detail
