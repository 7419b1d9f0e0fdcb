#pragma once

#include <cstdint>
#include <memory>

#include "cornu/kernels/matmul.h"

namespace cornu::kernels {

/// How many products the batch holds.
inline std::int64_t batch_size(const MatmulShape& shape) {
  std::int64_t size = 1;
  for (const BatchAxis& axis : shape.batch) size *= axis.count;
  return size;
}

/// Where the matrices of product number `index` start.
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

/// Plans a float32 product on our tile. The strides are filled in, and the result is not empty.
std::unique_ptr<Gemm> plan_tiled_matmul(MatmulShape shape);

/// The same for a product with very few columns; null if this is not one.
std::unique_ptr<Gemm> plan_narrow_matmul(const MatmulShape& shape);

/// Plans a product of another type, under the same conditions, on OpenBLAS or Eigen.
std::unique_ptr<Gemm> plan_library_matmul(Type type, MatmulShape shape, bool allow_blas = true);

/// The plan of a product whose result has no elements.
class EmptyProduct final : public Gemm {
 public:
  void run(const void*, const void*, void*, const Epilogue&, void*) const override {}
};

}  // namespace cornu::kernels
