#pragma once

#include "cornu/framework/operand.h"

// Functions of the bits of numbers. Operands broadcast, and their dtypes combine by `promote`.

namespace cornu {

/// The bits that both have, of integers or bools.
Tensor bitwise_and(const Operand& a, const Operand& b);
/// The bits that either has.
Tensor bitwise_or(const Operand& a, const Operand& b);
/// The bits that just one has.
Tensor bitwise_xor(const Operand& a, const Operand& b);
/// Each bit of an integer inverted, or the opposite of a bool.
Tensor bitwise_not(const Tensor& x);

/// The integers `x`, moved `count` bits to the left. A count that is negative, or at least the
/// dtype's width, gives 0. Bools count as int32.
Tensor left_shift(const Operand& x, const Operand& count);
/// The same to the right, which keeps the sign. So too large a count gives 0 or -1.
Tensor right_shift(const Operand& x, const Operand& count);

/// The bytes of `x` read as `dtype`, as by NumPy's `view`. If the two dtypes differ in size, the
/// last axis grows or shrinks. Gradients flow only between float32 and complex64.
Tensor view(const Tensor& x, DType dtype);

/// Whether the sign is minus, as it is in -0.0.
Tensor signbit(const Tensor& x);

/// The floating-point number next to `x` in the direction of `target`.
Tensor nextafter(const Operand& x, const Operand& target);

}  // namespace cornu
