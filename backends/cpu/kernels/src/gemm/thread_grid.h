#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"
#include "gemm/microkernels.h"

namespace cornu::kernels {

/// How many ways each dimension of a matmul is split among threads. A part takes one share of each.
struct ThreadGrid {
  int batch = 1;
  int rows = 1;
  int columns = 1;
  int depth = 1;

  int parts() const { return batch * rows * columns * depth; }
};

/// The grid that a cost model expects to be quickest, for panels of b that are `width` wide.
ThreadGrid choose_grid(const MatmulShape& shape, const Microkernels& ukernels, std::int64_t width);

}  // namespace cornu::kernels
