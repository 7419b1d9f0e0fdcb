#pragma once

#include "cornu/layers/option_function.h"

namespace cornu::detail {

/// `initializer`, told which axes of a kernel its fans count, if it scales by them and nobody has.
Initializer with_fan_axes(const Initializer& initializer, const Ints& input_axes,
                          const Ints& output_axes);

}  // namespace cornu::detail
