#pragma once

#include <cstdint>
#include <memory>

#include "cornu/kernels/matmul.h"

namespace cornu::kernels {

/// How many GEMMs the batch holds.
inline std::int64_t batch_size(const MatmulShape& shape) {
  std::int64_t size = 1;
  for (const BatchAxis& axis : shape.batch) size *= axis.count;
  return size;
}

/// Where the matrices of batch entry `index` start.
inline BatchAxis batch_offsets(const MatmulShape& shape, std::int64_t index) {
  BatchAxis offsets;
  for (auto axis = shape.batch.rbegin(); axis != shape.batch.rend(); ++axis) {
    const std::int64_t position = index % axis->count;
    index /= axis->count;
    offsets.a += position * axis->a;
    offsets.b += position * axis->b;
    offsets.result += position * axis->result;
  }
  return offsets;
}

/// Plans a float32 GEMM on the micro-kernels. Needs explicit strides, and a result that is not
/// empty.
std::unique_ptr<Gemm> plan_blocked_matmul(MatmulShape shape);

/// Like `plan_blocked_matmul`, for a result with very few columns. Null if the shape does not suit.
std::unique_ptr<Gemm> plan_narrow_matmul(const MatmulShape& shape);

/// Like `plan_blocked_matmul`, for the other types, on OpenBLAS or Eigen.
std::unique_ptr<Gemm> plan_library_matmul(Type type, MatmulShape shape, bool allow_blas = true);

/// The plan of a GEMM whose result has no elements.
class EmptyGemm final : public Gemm {
 public:
  void run(const void*, const void*, void*, const Epilogue&, void*) const override {}
};

}  // namespace cornu::kernels
