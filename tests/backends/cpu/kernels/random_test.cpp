#include "cornu/kernels/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <vector>

#include "guarded_array.h"

namespace cornu::kernels {
namespace {

constexpr std::int64_t kMany = 200000;

Doubles drawn(Distribution distribution, RandomStream stream, std::uint64_t first,
              std::int64_t count) {
  const auto as = [&]<typename T>(T) {
    const GuardedArray<T> out(count);
    draw(distribution, stream, first, count, out.data());
    return out.values();
  };
  return distribution == Distribution::bits ? as(std::uint32_t{}) : as(float{});
}

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

TEST(Random, ThreefryGivesItsAuthorsKnownAnswers) {
  for_each_simd_target([](std::string_view) {
    EXPECT_EQ(threefry(0, 0), 0x99BA4EFE'6B200159);
    EXPECT_EQ(threefry(~0ULL, ~0ULL), 0xBB002BE7'1CB996FC);
    EXPECT_EQ(threefry(0x03707344'13198A2E, 0x85A308D3'243F6A88), 0x483DF7A0'C4923A9C);
  });
}

TEST(Random, BitsAreTheWordsOfSuccessiveBlocks) {
  const std::uint64_t key = threefry(3, 4);
  for (const std::uint64_t group : {0ULL, 1ULL << 40}) {
    const Doubles words = drawn(Distribution::bits, {3, 4}, 128 * group, 128);
    for (std::uint64_t i = 0; i < 64; ++i) {
      EXPECT_EQ(words[i], threefry(key, 64 * group + i) & 0xFFFFFFFF);
      EXPECT_EQ(words[64 + i], threefry(key, 64 * group + i) >> 32);
    }
  }
}

TEST(Random, AValueDependsOnlyOnItsStreamAndPosition) {
  for (const Distribution distribution : {Distribution::bits, Distribution::uniform,
                                          Distribution::normal, Distribution::truncated_normal}) {
    const Doubles whole = drawn(distribution, {7, 9}, 0, 30000);
    for_each_machine([&] {
      for (const auto [first, count] : {std::array{0, 30000}, {1, 1}, {100, 300}, {129, 25000}}) {
        EXPECT_TRUE(agree(drawn(distribution, {7, 9}, first, count),
                          {whole.begin() + first, whole.begin() + first + count}));
      }
    });
  }
}

TEST(Random, ValuesFollowTheirDistributions) {
  const std::pair<Distribution, double (*)(double)> cases[] = {
      {Distribution::uniform, [](double x) { return x; }},
      {Distribution::normal, normal_cdf},
      {Distribution::truncated_normal,
       [](double x) { return (normal_cdf(x) - normal_cdf(-2)) / (1 - 2 * normal_cdf(-2)); }},
  };
  for (const auto& [distribution, cdf] : cases) {
    constexpr int kBins = 100;
    constexpr double kExpected = 1.0 * kMany / kBins;
    std::array<int, kBins> counts = {};
    for (const double value : drawn(distribution, {1, 2}, 0, kMany)) {
      const double share = cdf(value);
      ASSERT_TRUE(share >= 0 && share < 1) << value;
      ++counts[static_cast<int>(share * kBins)];
    }
    double chi_square = 0;
    for (const int count : counts) chi_square += std::pow(count - kExpected, 2) / kExpected;
    EXPECT_LT(chi_square, 148);  // Exceeded by one fair sample in a thousand.
  }
}

TEST(Random, NormalValuesAreTheQuantilesOfUniformOnesFarIntoTheTails) {
  const Doubles uniform = drawn(Distribution::uniform, {5, 6}, 0, kMany);
  const Doubles normal = drawn(Distribution::normal, {5, 6}, 0, kMany);
  for (std::int64_t i = 0; i < kMany; ++i) {
    const double share = uniform[i] + 0x1p-25;
    ASSERT_NEAR(normal_cdf(-std::abs(normal[i])) / std::min(share, 1 - share), 1, 2e-5);
  }
  EXPECT_GT(std::ranges::max(normal), 4);
}

TEST(Random, NeighbouringStreamsAndPositionsAreUncorrelated) {
  const Doubles base = drawn(Distribution::normal, {1, 1}, 0, kMany);
  for (const auto [key, counter, first] :
       {std::array<std::uint64_t, 3>{2, 1, 0}, {1, 2, 0}, {1, 1, 1}, {1, 1, 64}, {1, 1, 128}}) {
    const Doubles other = drawn(Distribution::normal, {key, counter}, first, kMany);
    double total = 0;
    for (std::int64_t i = 0; i < kMany; ++i) total += base[i] * other[i];
    EXPECT_LT(std::abs(total), 4 * std::sqrt(kMany));
  }
}

TEST(Random, EveryPermutationIsEquallyLikely) {
  std::map<std::array<std::int64_t, 3>, int> counts;
  for (std::uint64_t counter = 0; counter < 6000; ++counter) {
    std::array<std::int64_t, 3> order = {};
    draw_permutation({1, counter}, 3, order.data());
    ++counts[order];
  }
  ASSERT_EQ(counts.size(), 6);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 120);
}

TEST(Random, ALongPermutationHoldsEachNumberOnce) {
  const GuardedArray<std::int64_t> order(1000);
  draw_permutation({1, 2}, 1000, order.data());
  Doubles values = order.values();
  EXPECT_FALSE(std::ranges::is_sorted(values));
  std::ranges::sort(values);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(values[i], i);
}

}  // namespace
}  // namespace cornu::kernels
