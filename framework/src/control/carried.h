#pragma once

#include <optional>

#include "cornu/framework/tree.h"

// The values that a loop carries, which must keep their structure, shapes and dtypes.

namespace cornu::detail {

/// The key that marks a dictionary as a `TensorArray`.
inline constexpr const char* kTensorArrayKey = "tensor_array";

/// `tree` with a tensor for each plain number or bool.
Tree as_carried(const Tree& tree);

/// Whether both have the same structure, shapes and dtypes.
bool same_types(const Tree& a, const Tree& b);

/// `before`, with each `TensorArray` given the room and element shape that it has in `after`.
Tree settled(const Tree& before, const Tree& after);

/// Throws unless `after` can follow `before`. With `arrays_may_grow`, a `TensorArray` may differ.
void check_carried(std::string_view loop, const Tree& before, const Tree& after,
                   bool arrays_may_grow);

}  // namespace cornu::detail
