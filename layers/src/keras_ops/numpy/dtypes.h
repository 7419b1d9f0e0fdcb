#pragma once

#include <cstdint>
#include <utility>

#include "keras_ops/table.h"

// Keras's result dtypes, which are JAX's, where they differ from those of cornu's C++ functions.

namespace cornu::detail {

/// The narrowest kind of dtype in which a function computes.
enum class AtLeast : std::uint8_t { boolean, integer, real };

/// `dtype`, or int32 or Keras's default float if it is of a lower kind.
DType raised(DType dtype, AtLeast kind, const OpArguments& in);

/// The argument as a tensor of at least that kind.
Tensor tensor_at_least(AtLeast kind, OpArguments& in, std::string_view name = "x");

/// The arguments "x1" and "x2", such that `promote` gives them Keras's dtype.
std::pair<Operand, Operand> operand_pair(AtLeast kind, OpArguments& in);

/// `x` in the dtype of its sum: narrow integers get 32 bits, and unsigned ones stay unsigned.
Tensor in_sum_dtype(const Tensor& x);

/// A scalar, or a tensor of one element that has a value, as a number of the same kind.
Scalar number_of(const Tree& argument);

}  // namespace cornu::detail
