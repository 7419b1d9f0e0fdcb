#pragma once

#include <cstddef>
#include <cstdint>

// The steps of a fused kernel that are not elementwise: gathering a strided input, and summing.

namespace cornu::kernels {

/// A strided array of at least one axis. The first axis has `count` indices, whatever `extents[0]`.
struct StridedTile {
  const std::byte* data;
  std::int64_t element_size;
  std::int64_t count;
  const std::int64_t* extents;
  const std::int64_t* strides;
  int rank;
};

/// Copies `tile` to `out` in row-major order. May write up to 64 bytes beyond.
void gather_tile(const StridedTile& tile, std::byte* out);

/// Dense matrices, one after another.
struct Matrices {
  const float* data;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns;
};

/// Writes, or with `accumulate` adds to `out`, `scale` times the sum of each matrix's rows.
void sum_rows(const Matrices& matrices, float scale, bool accumulate, float* out);

}  // namespace cornu::kernels
