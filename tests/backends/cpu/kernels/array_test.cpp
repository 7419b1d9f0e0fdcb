// The copy and reduction kernels, between guard pages. tests/framework/ops checks their values more
// widely.

#include "cornu/kernels/reduce.h"
#include "cornu/kernels/strided_copy.h"
#include "guarded_array.h"

namespace cornu::kernels {
namespace {

using Sizes = std::vector<std::int64_t>;

/// Calls `check` with every size of matrix near the widths of vectors and tiles.
void for_each_matrix(const std::function<void(std::int64_t, std::int64_t)>& check) {
  for (const std::int64_t rows : {1, 2, 3, 4, 7, 17, 33, 70}) {
    for (const std::int64_t columns : {1, 2, 5, 8, 15, 16, 67, 1030}) check(rows, columns);
  }
}

TEST(StridedCopy, TransposesWithinItsArrays) {
  for_each_matrix([](std::int64_t rows, std::int64_t columns) {
    const Doubles values = quarters(rows * columns);
    Doubles expected(values.size());
    for (std::int64_t i = 0; i < rows * columns; ++i)
      expected[i % columns * rows + i / columns] = values[i];
    const Floats result(values.size());
    StridedCopy(Sizes{columns, rows}, sizeof(float), {Sizes{1, columns}}, {Sizes{rows, 1}})
        .run(Floats(values).data(), result.data());
    EXPECT_EQ(result.values(), expected) << rows << " by " << columns;
  });
}

TEST(StridedCopy, RepeatsWithinItsArrays) {
  for_each_matrix([](std::int64_t rows, std::int64_t columns) {
    const Doubles values = quarters(rows);
    Doubles expected;
    for (const double value : values) expected.insert(expected.end(), columns, value);
    const Floats result(expected.size());
    StridedCopy(Sizes{rows, columns}, sizeof(float), {Sizes{1, 0}}, {Sizes{columns, 1}})
        .run(Floats(values).data(), result.data());
    EXPECT_EQ(result.values(), expected) << rows << " by " << columns;
  });
}

TEST(Reduction, ReadsAndWritesWithinItsArraysOnEachTarget) {
  for_each_matrix([](std::int64_t rows, std::int64_t columns) {
    const Doubles values = quarters(rows * columns);
    for (const std::int64_t axis : {0, 1}) {
      Doubles sums(axis == 0 ? columns : rows);
      Doubles least(sums.size(), HUGE_VAL);
      for (std::int64_t i = 0; i < rows * columns; ++i) {
        const std::int64_t line = axis == 0 ? i % columns : i / columns;
        sums[line] += values[i];
        least[line] = std::min(least[line], values[i]);
      }
      const auto reduced = [&](ReduceOp op) {
        const Reduction reduction(op, Type::float32, Sizes{rows, columns}, Sizes{axis});
        const GuardedArray<std::byte> scratch(reduction.scratch_bytes());
        const Floats result(sums.size());
        reduction.run(Floats(values).data(), result.data(), scratch.data());
        return result.values();
      };
      for_each_simd_target([&](std::string_view target) {
        EXPECT_EQ(reduced(ReduceOp::sum), sums) << rows << " by " << columns << " on " << target;
        EXPECT_EQ(reduced(ReduceOp::min), least) << rows << " by " << columns << " on " << target;
      });
    }
  });
}

}  // namespace
}  // namespace cornu::kernels
