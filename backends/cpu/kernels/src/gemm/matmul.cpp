#include "cornu/kernels/matmul.h"

#include <utility>

#include "gemm/matmul_plans.h"

namespace cornu::kernels {
namespace {

// Batch entries that share b, and whose rows are evenly spaced, are one taller GEMM.
void merge_batch_into_rows(MatmulShape& shape) {
  std::erase_if(shape.batch, [](const BatchAxis& axis) { return axis.count == 1; });
  while (!shape.batch.empty() && !shape.transpose_a) {
    const BatchAxis& axis = shape.batch.back();
    if (axis.b != 0 || axis.a != shape.m * shape.a_stride ||
        axis.result != shape.m * shape.result_stride) {
      return;
    }
    shape.m *= axis.count;
    shape.batch.pop_back();
  }
}

}  // namespace

std::unique_ptr<Gemm> plan_matmul(Type type, MatmulShape shape) {
  if (shape.m == 0 || shape.n == 0 || batch_size(shape) == 0) {
    return std::make_unique<EmptyGemm>();
  }
  if (shape.a_stride == 0) shape.a_stride = shape.transpose_a ? shape.m : shape.k;
  if (shape.b_stride == 0) shape.b_stride = shape.transpose_b ? shape.k : shape.n;
  if (shape.result_stride == 0) shape.result_stride = shape.n;
  merge_batch_into_rows(shape);
  if (type != Type::float32) return plan_library_matmul(type, std::move(shape));
  if (auto narrow = plan_narrow_matmul(shape)) return narrow;
  return plan_blocked_matmul(std::move(shape));
}

}  // namespace cornu::kernels
