#include "cornu/kernels/sort.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "typed_array.h"

namespace cornu::kernels {
namespace {

using Positions = std::vector<std::int32_t>;

Positions stable_order(const Doubles& values, std::int64_t count, std::int64_t kept,
                       bool descending) {
  const auto less = [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  Positions all;
  for (auto row = values.begin(); row != values.end(); row += count) {
    Positions order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int32_t i, std::int32_t j) {
      return descending ? less(row[j], row[i]) : less(row[i], row[j]);
    });
    all.insert(all.end(), order.begin(), order.begin() + kept);
  }
  return all;
}

TEST(RowSorter, KeepsTiesInOrderAtEveryLength) {
  const std::array<std::int64_t, 3> sizes[] = {{3, 1, 1},   {5, 40, 40},   {70, 300, 300},
                                               {2, 900, 5}, {2, 900, 400}, {1, 50'001, 50'001}};
  for (const Type type : {Type::float32, Type::float64, Type::int32, Type::int64, Type::uint8}) {
    for (const std::array<std::int64_t, 3>& size : sizes) {
      const auto [rows, count, kept] = size;
      Doubles values = quarters(rows * count);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] *= std::pow(3.3, i % 19);
      for (std::size_t i = 1; i < values.size(); i += 29) values[i] = i % 2 == 0 ? NAN : -HUGE_VAL;
      const TypedArray input(type, values);
      for (const int threads : {1, 2, 6}) {
        base::set_thread_count(threads);
        for (const bool descending : {false, true}) {
          const RowSorter sorter(type, rows, count, kept, descending);
          const GuardedArray<std::byte> scratch(sorter.scratch_bytes());
          Positions found(rows * kept);
          sorter.run(input.data(), found.data(), scratch.data());
          ASSERT_EQ(found, stable_order(input.values(), count, kept, descending))
              << rows << " rows of " << count << " on " << threads << " threads";
        }
      }
    }
  }
  base::set_thread_count(0);
}

}  // namespace
}  // namespace cornu::kernels
