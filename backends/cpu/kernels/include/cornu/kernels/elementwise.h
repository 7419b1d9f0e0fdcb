#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// Computes `count` results on the calling thread. Operand i is a single, repeated element if bit i
/// of `repeated` is set; operands beyond the arity are ignored. `out` may be the same memory as an
/// operand that is not repeated and has elements of its size.
using Loop = void (*)(const void* a, const void* b, const void* c, void* out, std::int64_t count,
                      unsigned repeated);

/// The fastest loop for `function` on `type`. Null if the function does not accept the type, and
/// for the 16-bit floats, which a `Program` computes in float32.
Loop loop_for(Function function, Type type);

/// Like `loop_for`, but always the plain scalar form: the reference for the others.
Loop plain_loop_for(Function function, Type type);

}  // namespace cornu::kernels
