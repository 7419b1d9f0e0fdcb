#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// The inner loop of an elementwise function: computes `count` results on the calling thread.
///
/// If bit i of `repeated` is set, operand i is a broadcast scalar. Operands beyond the arity are
/// ignored. `out` may alias an operand that is not broadcast and has elements of the same size.
using Loop = void (*)(const void* a, const void* b, const void* c, void* out, std::int64_t count,
                      unsigned repeated);

/// The fastest loop for `function` on `type`. Null if the function does not accept the type, and
/// for those that a `Program` widens to their `compute_type`.
Loop loop_for(Function function, Type type);

/// Like `loop_for`, but always the scalar loop, which is the reference for the SIMD ones.
Loop scalar_loop_for(Function function, Type type);

}  // namespace cornu::kernels
