#pragma once

#include "conversions.h"

namespace cornu::python {

/// An object with `__dlpack__` that shares the elements of `tensor`, and forbids writing to them.
nb::object as_dlpack(const Tensor& tensor);

}  // namespace cornu::python
