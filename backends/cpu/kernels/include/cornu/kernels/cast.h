#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"
#include "cornu/kernels/elementwise.h"

namespace cornu::kernels {

/// The fastest loop that casts its one operand. Floats round to nearest even; to an integer they
/// truncate and saturate, and NaN gives 0. Integers wrap around. Whatever is not zero is true.
/// Null for complex64.
Loop cast_loop_for(Type from, Type to);

/// Like `cast_loop_for`, but always the scalar loop, which is the reference for the SIMD ones.
Loop scalar_cast_loop_for(Type from, Type to);

/// Converts `count` elements, on several threads when they are many.
void cast(Type from, const void* source, Type to, void* destination, std::int64_t count);

}  // namespace cornu::kernels
