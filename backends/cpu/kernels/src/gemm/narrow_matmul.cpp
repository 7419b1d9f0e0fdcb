// GEMMs with one or a few columns, as in the head of a regressor or a binary classifier. The
// micro-kernel would leave most lanes idle, so these vectorize along the stored rows of a.

#include <algorithm>
#include <functional>
#include <utility>

#include "cornu/base/machine.h"
#include "cornu/kernels/base.h"
#include "gemm/matmul_plans.h"
#include "gemm/microkernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gemm/narrow_matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "pairwise-inl.h"

#ifndef CORNU_NARROW_KERNEL
#define CORNU_NARROW_KERNEL
namespace cornu::kernels {

/// Computes some rows of the result, given b as (n, k).
using NarrowKernel = void (*)(const MatmulShape& shape, Range rows, const float* a, const float* b,
                              float* c, const Epilogue& epilogue);

}  // namespace cornu::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

HWY_INLINE void store_scalar_with_epilogue(float sum, const Epilogue& epilogue, float* c,
                                           std::int64_t row, std::int64_t column) {
  const std::int64_t at = row + column;
  if (epilogue.bias) sum += epilogue.bias[column];
  if (const float* scale = epilogue.scale) {
    sum = epilogue.divides ? sum / scale[column] : sum * scale[column];
    if (epilogue.shift) sum += epilogue.shift[column];
  }
  if (epilogue.residual) sum += epilogue.residual[at];
  sum = std::min(std::max(sum, epilogue.low), epilogue.high);
  const float* const gate = epilogue.gate;
  c[at] = !gate || (gate[at] > 0 && !(gate[at] >= epilogue.gate_high)) ? sum : 0;
}

template <int kColumns>
void dot_rows(const MatmulShape& shape, Range rows, const float* a, const float* b, float* c,
              const Epilogue& shared) {
  const Epilogue epilogue = shared;
  const std::int64_t depth = shape.k;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const float* const own = a + row * shape.a_stride;
    Vec sums[kColumns];
    sum_along_row(sums, depth, [=](auto& piece, std::int64_t k, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec terms = lanes.load(own + k);
      CORNU_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        piece[j] = hn::MulAdd(terms, lanes.load(b + j * depth + k), piece[j]);
      }
    });
    CORNU_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      store_scalar_with_epilogue(lane_sum(sums[j]), epilogue, c, row * shape.result_stride, j);
    }
  }
}

/// The kernel for a transposed a. A partial last block overlaps the one before, so `rows` must hold
/// at least one whole block.
template <int kColumns>
void add_scaled_rows(const MatmulShape& shape, Range rows, const float* a, const float* b, float* c,
                     const Epilogue& shared) {
  constexpr std::int64_t kBlock = 2 * kLanes;
  const Epilogue epilogue = shared;
  const std::int64_t depth = shape.k;
  const std::int64_t stride = shape.a_stride;
  for (std::int64_t next = rows.begin; next < rows.end; next += kBlock) {
    const std::int64_t first = std::min(next, rows.end - kBlock);
    Vec sums[kColumns * 2];
    sum_pairwise(
        sums, depth, [=](auto& piece, std::int64_t begin, std::int64_t end) CORNU_INLINE_LAMBDA {
          for (std::int64_t k = begin; k < end; ++k) {
            for_each_register<kColumns, 2>([&](int j, int v) CORNU_INLINE_LAMBDA {
              const Vec terms = load(a + k * stride + first + v * kLanes);
              piece[2 * j + v] = hn::MulAdd(terms, splat(b[j * depth + k]), piece[2 * j + v]);
            });
          }
        });
    float columns[kColumns][kBlock];
    for_each_register<kColumns, 2>(
        [&](int j, int v) CORNU_INLINE_LAMBDA { store(sums[2 * j + v], columns[j] + v * kLanes); });
    for (std::int64_t row = next; row < first + kBlock; ++row) {
      CORNU_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        store_scalar_with_epilogue(columns[j][row - first], epilogue, c, row * shape.result_stride,
                                   j);
      }
    }
  }
}

}  // namespace

NarrowKernel narrow_kernel(const MatmulShape& shape) {
  static constexpr NarrowKernel kKernels[2][4] = {
      {dot_rows<1>, dot_rows<2>, dot_rows<3>, dot_rows<4>},
      {add_scaled_rows<1>, add_scaled_rows<2>, add_scaled_rows<3>, add_scaled_rows<4>}};
  const std::int64_t stored_row = shape.transpose_a ? shape.m : shape.k;
  if (shape.n > std::min<std::int64_t>(kLanes / 4, 4) || stored_row < 2 * kLanes) return nullptr;
  return kKernels[shape.transpose_a][std::max<std::int64_t>(shape.n, 1) - 1];
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(narrow_kernel);

class NarrowMatmul final : public Gemm {
 public:
  NarrowMatmul(MatmulShape shape, NarrowKernel kernel)
      : shape_(std::move(shape)),
        kernel_(kernel),
        parts_(shape_.transpose_a
                   ? 1
                   : parts_for(batch_size(shape_) * shape_.m * shape_.k, 4 * kGemmGrain)) {}

  std::string_view algorithm() const override { return "pointwise"; }

  std::size_t scratch_bytes() const override {
    return shape_.packed ? 0 : shape_.n * shape_.k * sizeof(float);
  }

  PackedLayout packed_layout() const override {
    if (!shape_.packed) return {};
    return {.order = PackedLayout::Order::columns,
            .floats = shape_.n * shape_.k,
            .width = 1,
            .transposed = shape_.transpose_b};
  }

  void pack(const float* b, float* packed) const override {
    const std::int64_t column_step = shape_.transpose_b ? shape_.b_stride : 1;
    const std::int64_t depth_step = shape_.transpose_b ? 1 : shape_.b_stride;
    for (std::int64_t j = 0; j < shape_.n; ++j) {
      for (std::int64_t k = 0; k < shape_.k; ++k) *packed++ = b[j * column_step + k * depth_step];
    }
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const override {
    if (!shape_.packed) pack(static_cast<const float*>(b), static_cast<float*>(scratch));
    const auto* const columns = static_cast<const float*>(shape_.packed ? b : scratch);
    run_parts(parts_, [&](int part) {
      const Range rows = parts_ == 1 ? Range{0, shape_.m} : share_of(shape_.m, part, parts_);
      for (std::int64_t index = 0; index < batch_size(shape_); ++index) {
        const BatchAxis at = batch_offsets(shape_, index);
        kernel_(shape_, rows, static_cast<const float*>(a) + at.a, columns,
                static_cast<float*>(result) + at.result, epilogue.from(at.result, 0));
      }
    });
  }

 private:
  MatmulShape shape_;
  NarrowKernel kernel_;
  int parts_;
};

}  // namespace

std::unique_ptr<Gemm> plan_narrow_matmul(const MatmulShape& shape) {
  if (shape.k == 0 || !std::ranges::all_of(shape.batch, std::logical_not(), &BatchAxis::b))
    return nullptr;
  // A transposed a is read on one thread, once for each block of it, which pays only while it is
  // small. The packing of b must not depend on the size of a, so a packed b rules it out.
  if (shape.transpose_a &&
      (shape.packed || batch_size(shape) * shape.m * shape.k * 16 > base::cache_sizes().level2)) {
    return nullptr;
  }
  const NarrowKernel kernel = HWY_DYNAMIC_DISPATCH(narrow_kernel)(shape);
  return kernel == nullptr ? nullptr : std::make_unique<NarrowMatmul>(shape, kernel);
}

}  // namespace cornu::kernels
#endif
