#include <Eigen/Core>
#include <algorithm>
#include <climits>
#include <type_traits>
#include <utility>

#include "cornu/kernels/base.h"
#include "gemm/blas.h"
#include "gemm/matmul_plans.h"

namespace cornu::kernels {
namespace {

// Multiplies `rows` rows of a. Blocks of a bounded size keep Eigen off the heap, and copying into
// them lets one instantiation serve every layout.
template <typename T>
void eigen_multiply(const MatmulShape& shape, std::int64_t rows, const T* a, const T* b, T* c) {
  constexpr std::int64_t kSide = 48;
  using Square = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor, kSide, kSide>;
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const auto strides = [](bool transposed, std::int64_t stride) {
    return transposed ? Strides(1, stride) : Strides(stride, 1);
  };
  using View = Eigen::Map<const Matrix, 0, Strides>;
  const View left(a, rows, shape.k, strides(shape.transpose_a, shape.a_stride));
  const View right(b, shape.k, shape.n, strides(shape.transpose_b, shape.b_stride));
  Eigen::Map<Matrix, 0, Strides> result(c, rows, shape.n, strides(false, shape.result_stride));
  for (std::int64_t i = 0; i < rows; i += kSide) {
    for (std::int64_t j = 0; j < shape.n; j += kSide) {
      Square sum = Square::Zero(std::min(kSide, rows - i), std::min(kSide, shape.n - j));
      for (std::int64_t k = 0; k < shape.k; k += kSide) {
        const std::int64_t depth = std::min(kSide, shape.k - k);
        const Square x = left.block(i, k, sum.rows(), depth);
        const Square y = right.block(k, j, depth, sum.cols());
        sum.noalias() += x * y;
      }
      result.block(i, j, sum.rows(), sum.cols()) = sum;
    }
  }
}

// A GEMM on OpenBLAS or Eigen. Threads split the rows of the whole batch.
template <typename T>
class LibraryMatmul final : public Gemm {
 public:
  LibraryMatmul(MatmulShape shape, Dgemm* dgemm) : shape_(std::move(shape)), dgemm_(dgemm) {}

  void run(const void* a, const void* b, void* result, const Epilogue& /*epilogue*/,
           void* /*scratch*/) const override {
    constexpr std::int64_t kGrain = 1 << 17;
    const std::int64_t grain = kGrain / (shape_.n * shape_.k + 1);
    parallel_for(batch_size(shape_) * shape_.m, grain, [&](std::int64_t begin, std::int64_t end) {
      while (begin < end) {
        const BatchAxis at = batch_offsets(shape_, begin / shape_.m);
        const std::int64_t row = begin % shape_.m;
        const std::int64_t rows = std::min(shape_.m - row, end - begin);
        multiply(rows,
                 static_cast<const T*>(a) + at.a + row * (shape_.transpose_a ? 1 : shape_.a_stride),
                 static_cast<const T*>(b) + at.b,
                 static_cast<T*>(result) + at.result + row * shape_.result_stride);
        begin += rows;
      }
    });
  }

 private:
  void multiply(std::int64_t rows, const T* a, const T* b, T* c) const {
    if constexpr (std::is_same_v<T, double>) {
      if (dgemm_) {
        return dgemm_(shape_.transpose_a, shape_.transpose_b, rows, shape_.n, shape_.k, a,
                      shape_.a_stride, b, shape_.b_stride, c, shape_.result_stride);
      }
    }
    eigen_multiply(shape_, rows, a, b, c);
  }

  MatmulShape shape_;
  Dgemm* dgemm_;
};

}  // namespace

std::unique_ptr<Gemm> plan_library_matmul(Type type, MatmulShape shape, bool allow_blas) {
  // Unsigned arithmetic gives the same bits, and may overflow.
  if (type == Type::int32) {
    return std::make_unique<LibraryMatmul<std::uint32_t>>(std::move(shape), nullptr);
  }
  if (type == Type::int64) {
    return std::make_unique<LibraryMatmul<std::uint64_t>>(std::move(shape), nullptr);
  }
  const bool suits_blas = shape.k > 0 && std::max({shape.m, shape.a_stride, shape.b_stride,
                                                   shape.result_stride}) <= INT_MAX;
  Dgemm* const dgemm = allow_blas && suits_blas ? blas_dgemm() : nullptr;
  return std::make_unique<LibraryMatmul<double>>(std::move(shape), dgemm);
}

}  // namespace cornu::kernels
