#pragma once

#include <string_view>

#include "conversions.h"

namespace cornu::python {

/// The function of `keras.ops.numpy` that has this name.
nb::object numpy_op(std::string_view function);

/// Calls that function.
nb::object call_numpy(std::string_view function, std::initializer_list<nb::handle> arguments);

}  // namespace cornu::python
