#include "cornu/kernels/matmul.h"

#include <filesystem>
#include <iterator>
#include <limits>

#include "backends/cpu/kernels/guarded_array.h"
#include "gemm/blas.h"
#include "gemm/matmul_plans.h"

namespace cornu::kernels {
namespace {

void reference_gemm(const MatmulShape& s, const double* a, const double* b, double* c) {
  for (std::int64_t i = 0; i < s.m; ++i) {
    for (std::int64_t j = 0; j < s.n; ++j) {
      double sum = 0;
      for (std::int64_t k = 0; k < s.k; ++k) {
        sum += a[s.transpose_a ? k * s.a_stride + i : i * s.a_stride + k] *
               b[s.transpose_b ? j * s.b_stride + k : k * s.b_stride + j];
      }
      c[i * s.result_stride + j] = sum;
    }
  }
}

MatmulShape dense(std::int64_t m, std::int64_t n, std::int64_t k, int transposes) {
  const bool a = (transposes & 1) != 0;
  const bool b = (transposes & 2) != 0;
  return {m, n, k, a, b, a ? m : k, b ? k : n, n};
}

void check_float32(const MatmulShape& shape, const Doubles& a, const Doubles& b,
                   const Doubles& expected) {
  const Floats left(a);
  const Floats right(b);
  const FullEpilogue epilogue(std::ssize(expected), shape.n);
  const Doubles with_epilogue = epilogue.apply(expected);
  for_each_machine([&] {
    const auto plan = plan_matmul(Type::float32, shape);
    EXPECT_TRUE(agree(run_gemm(*plan, left, right, expected.size()), expected));
    EXPECT_TRUE(
        agree(run_gemm(*plan, left, right, expected.size(), epilogue.get()), with_epilogue));
    if (!shape.batch.empty()) return;
    MatmulShape prepacked = shape;
    prepacked.packed = true;
    const auto packing = plan_matmul(Type::float32, prepacked);
    const Floats packed(packing->packed_floats());
    packing->pack(right.data(), packed.data());
    EXPECT_TRUE(agree(run_gemm(*packing, left, packed, expected.size()), expected));
  });
}

void check_sizes(std::int64_t m, std::int64_t n, std::int64_t k, int transposes) {
  SCOPED_TRACE(testing::Message() << m << " x " << n << " x " << k << ", layout " << transposes);
  const MatmulShape shape = dense(m, n, k, transposes);
  const Doubles a = quarters(m * k);
  const Doubles b = quarters(k * n);
  Doubles expected(m * n);
  reference_gemm(shape, a.data(), b.data(), expected.data());
  check_float32(shape, a, b, expected);
}

TEST(Matmul, CoversEveryRegisterTile) {
  for (int m = 1; m <= 9; ++m) {
    for (const int n : {2, 8, 16, 21, 32, 48, 50, 64}) check_sizes(m, n, 7, (m + n) % 4);
  }
}

TEST(Matmul, MultipliesOneRowOfAnyWidth) {
  for (int n = 5; n <= 275; n += 9) check_sizes(1, n, 11, 0);
  check_sizes(1, 1001, 333, 0);
  check_sizes(1, 23, 30001, 0);
}

TEST(Matmul, HandlesAwkwardSizesInEveryLayout) {
  const std::int64_t sizes[][3] = {{0, 3, 4},     {3, 0, 4},    {5, 19, 0},     {1, 1, 1},
                                   {1, 512, 784}, {128, 10, 9}, {17, 9, 20000}, {410, 83, 401},
                                   {40, 700, 70}, {2000, 1, 77}};
  for (const auto& [m, n, k] : sizes) {
    for (int transposes = 0; transposes < 4; ++transposes) check_sizes(m, n, k, transposes);
  }
}

TEST(Matmul, CrossesBlocksAndSlabsInEveryLayout) {
  for (int transposes = 0; transposes < 4; ++transposes) check_sizes(801, 150, 1100, transposes);
}

TEST(Matmul, HandlesVeryFewColumnsInEveryLayout) {
  for (int n = 1; n <= 4; ++n) {
    for (int transposes = 0; transposes < 4; ++transposes) check_sizes(45, n, 70, transposes);
  }
}

TEST(Matmul, FollowsBatchAndRowStrides) {
  // "bqhd,khd->bqhk", with the heads as an inner batch axis and b shared along the outer one.
  constexpr std::int64_t kBatch = 5, kHeads = 3, kRows = 40, kColumns = 37, kDepth = 50;
  MatmulShape shape{kRows, kColumns,        kDepth,          false,
                    true,  kHeads * kDepth, kHeads * kDepth, kHeads * kColumns};
  shape.batch = {{kBatch, kRows * kHeads * kDepth, 0, kRows * kHeads * kColumns},
                 {kHeads, kDepth, kDepth, kColumns}};
  const Doubles a = quarters(kBatch * kRows * kHeads * kDepth);
  const Doubles b = quarters(kColumns * kHeads * kDepth);
  Doubles expected(kBatch * kRows * kHeads * kColumns);
  for (int i = 0; i < kBatch; ++i) {
    for (int head = 0; head < kHeads; ++head) {
      reference_gemm(shape, &a[i * shape.batch[0].a + head * kDepth], &b[head * kDepth],
                     &expected[i * shape.batch[0].result + head * kColumns]);
    }
  }
  check_float32(shape, a, b, expected);
  using Array = GuardedArray<double>;
  EXPECT_TRUE(agree(
      run_gemm(*plan_matmul(Type::float64, shape), Array(a), Array(b), expected.size()), expected));
}

TEST(Matmul, KeepsNanThroughRelu) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  for_each_machine([&] {
    for (const int n : {3, 16}) {
      const auto plan = plan_matmul(Type::float32, {.m = 1, .n = n, .k = 1});
      EXPECT_TRUE(agree(
          run_gemm(*plan, Floats(Doubles{nan}), Floats(quarters(n)), n, {.low = 0, .high = 6}),
          Doubles(n, nan)));
    }
  });
}

template <typename T>
void check_library(Type type, bool allow_blas) {
  for (int transposes = 0; transposes < 4; ++transposes) {
    const MatmulShape shape = dense(101, 53, 67, transposes);
    Doubles a = quarters(shape.m * shape.k);
    Doubles b = quarters(shape.k * shape.n);
    for (double& value : a) value *= 4;
    for (double& value : b) value *= 4;
    Doubles expected(shape.m * shape.n);
    reference_gemm(shape, a.data(), b.data(), expected.data());
    const auto plan = plan_library_matmul(type, shape, allow_blas);
    EXPECT_TRUE(
        agree(run_gemm(*plan, GuardedArray<T>(a), GuardedArray<T>(b), expected.size()), expected));
  }
}

TEST(Matmul, MultipliesTheOtherTypes) {
  check_library<double>(Type::float64, true);
  check_library<double>(Type::float64, false);
  check_library<std::int32_t>(Type::int32, false);
  check_library<std::int64_t>(Type::int64, false);
}

#ifdef CORNU_HAS_BLAS
// In a fresh process, where nothing has loaded the module yet.
TEST(MatmulDeathTest, LoadsOpenBlasWithoutStartingThreads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto load_and_multiply = [&] {
    setenv("OPENBLAS_NUM_THREADS", "4", 1);
    base::set_thread_count(1);
    const auto before = threads();
    check_library<double>(Type::float64, true);
    _exit(blas_dgemm() != nullptr && threads() == before ? 0 : 1);
  };
  EXPECT_EXIT(load_and_multiply(), testing::ExitedWithCode(0), "");
}
#endif

}  // namespace
}  // namespace cornu::kernels
