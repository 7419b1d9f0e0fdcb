#pragma once

#include "conversions.h"

namespace cornu::python {

/// The tensor for a NumPy array whose elements can be taken as they lie; else an undefined one.
Tensor from_plain_array(nb::handle object, Arrays arrays);

/// An object with `__dlpack__` that shares the elements of `tensor`, and forbids writing to them.
nb::object as_dlpack(const Tensor& tensor);

}  // namespace cornu::python
