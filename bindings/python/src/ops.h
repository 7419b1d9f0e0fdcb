#pragma once

#include <string_view>

#include "conversions.h"

namespace cornu::python {

/// Calls the function of `keras.ops.numpy` that has this name.
nb::object call_numpy(std::string_view function, std::initializer_list<nb::handle> arguments);

}  // namespace cornu::python
