#pragma once

#include <cstdint>

#include "cornu/kernels/reduce.h"

namespace cornu::kernels {

/// The innermost loops of a reduction. Each writes `width` results, of `count` elements each.
struct ReduceLoops {
  using Loop = void (*)(const void* input, std::int64_t count, std::int64_t width,
                        std::int64_t stride, void* output);

  Loop rows;     ///< Result j combines input[j * stride + i].
  Loop columns;  ///< Result j combines input[i * stride + j].
};

/// The fastest loops for any `ReduceOp` but `mean`.
ReduceLoops reduce_loops(ReduceOp op, Type type);

}  // namespace cornu::kernels
