#include "cornu/framework/random.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/threads.h"
#include "ops/primitives/random.h"

namespace cornu {
namespace {

using detail::seed_pair;
using detail::SeedPair;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::int64_t kModulus = (std::int64_t{1} << 31) - 1;

class Random : public testing::Test {
  void SetUp() override { set_random_seed(1); }
  void TearDown() override {
    set_random_seed(std::nullopt);
    set_thread_count(0);
  }
};

std::vector<float> some_numbers(const Seed& seed = {}) {
  return random::uniform({8}, 0, 1, DType::float32, seed).to_vector();
}

TEST_F(Random, TheGlobalSeedAndAnOpSeedMakeAPair) {
  struct Case {
    std::optional<std::int64_t> global;
    std::optional<std::int64_t> op;
    std::optional<SeedPair> pair;
  };
  const Case cases[] = {
      {{}, {}, {}},
      {{}, 1, SeedPair{87654321, 1}},
      {1, 1, SeedPair{1, 1}},
      {0, 0, SeedPair{0, kModulus}},
      {kModulus, 2 * kModulus, SeedPair{0, kModulus}},
      {kModulus + 5, -1, SeedPair{5, kModulus - 1}},
      {INT64_MIN, INT64_MAX, SeedPair{kModulus - 2, 1}},
  };
  for (const auto& [global, op, pair] : cases) {
    set_random_seed(global);
    EXPECT_EQ(seed_pair(op), pair);
  }
}

TEST_F(Random, AGlobalSeedAloneGivesARepeatableSequenceOfOpSeeds) {
  const std::vector first = {seed_pair({}), seed_pair({})};
  EXPECT_NE(first[0], first[1]);
  set_random_seed(1);
  EXPECT_EQ((std::vector{seed_pair({}), seed_pair({})}), first);
}

TEST_F(Random, WithoutAnySeedNothingRepeats) {
  set_random_seed(std::nullopt);
  const std::vector<float> first = some_numbers();
  set_random_seed(std::nullopt);
  EXPECT_NE(some_numbers(), first);
  EXPECT_NE(some_numbers(SeedGenerator()), some_numbers(SeedGenerator()));
}

TEST_F(Random, ANumberRepeatsItsDrawAndAGeneratorMovesOn) {
  EXPECT_EQ(some_numbers(3), some_numbers(3));
  EXPECT_NE(some_numbers(3), some_numbers(4));
  const SeedGenerator generator(3);
  const Tensor saved = generator.state().value();
  const std::vector<float> first = some_numbers(generator);
  EXPECT_NE(some_numbers(generator), first);
  generator.state().assign(saved);
  EXPECT_EQ(some_numbers(generator), first);
}

TEST_F(Random, EagerAndCompiledRunsDrawTheSameNumbersAtAnyThreadCount) {
  const auto body = [](const Tensor& x) {
    const Tensor noise = random::normal(x.shape()) + random::truncated_normal({x.dim(1)});
    const Tensor whole = random::randint(x.shape(), -3, 9) + random::permutation(x.dim(1));
    return random::dropout(x + noise, 0.3) * random::uniform(x.shape(), 1, 2) +
           cast(whole, DType::float32);
  };
  const Tensor x = ones({301, 77});
  const std::vector expected = {body(x).to_vector(), body(x).to_vector()};
  EXPECT_NE(expected[0], expected[1]);
  for (const int threads : {1, 2, 5}) {
    set_thread_count(threads);
    set_random_seed(1);
    const Function compiled = function(body);
    for (const std::vector<float>& values : expected) {
      EXPECT_TRUE(compiled(x).tensor().to_vector() == values) << threads << " threads";
    }
  }
}

TEST_F(Random, DrawsHaveTheirRangeMeanAndDeviation) {
  struct Case {
    Tensor draw;
    double low;
    double high;
    double mean;
    double deviation;
  };
  const Shape shape = {40000};
  const double even = 1 / std::sqrt(12);
  const Case cases[] = {
      {random::uniform(shape, -1, 3), -1, 3, 1, 4 * even},
      {random::uniform(shape, 0, 1, DType::float64), 0, 1, 0.5, even},
      {random::uniform(shape, 0, 1, DType::float16), 0, 1, 0.5, even},
      {random::uniform(shape, 0, 1, DType::bfloat16), 0, 1, 0.5, even},
      {random::normal(shape, 5, 2), -7, 17, 5, 2},
      {random::truncated_normal(shape, 1, 3), -5, 7, 1, 3 * 0.87962566},
      {random::randint(shape, -2, 4), -2, 4, 0.5, std::sqrt(35) * even},
      {random::randint(shape, 0, 256, DType::uint8), 0, 256, 127.5, 256 * even},
      {random::randint(shape, 0, 1LL << 40, DType::int64), 0, 0x1p40, 0x1p39, 0x1p40 * even},
  };
  for (const Case& expected : cases) {
    SCOPED_TRACE(&expected - cases);
    const Tensor x = cast(expected.draw, DType::float64);
    EXPECT_GE(min(x).item<double>(), expected.low);
    EXPECT_LT(max(x).item<double>(), expected.high);
    const double error = 4 * expected.deviation / std::sqrt(shape[0]);
    EXPECT_NEAR(mean(x).item<double>(), expected.mean, error);
    EXPECT_NEAR(sqrt(var(x)).item<double>(), expected.deviation, error);
  }
}

TEST_F(Random, DropoutKeepsTheMeanAndItsGradientUsesTheSameMask) {
  const Tensor x = ones({200, 200});
  GradientTape tape;
  tape.watch(x);
  const Tensor y = random::dropout(x, 0.75);
  EXPECT_TRUE(all(logical_or(equal(y, 0), equal(y, 4))).item<bool>());
  EXPECT_NEAR(mean(y).item(), 1, 0.04);
  EXPECT_TRUE(all(equal(tape.gradient(sum(y), x), y)).item<bool>());
}

TEST_F(Random, DropoutSharesDecisionsAlongANoiseShape) {
  const Tensor y = random::dropout(ones({50, 6, 4}), 0.5, Shape{Shape::unknown, 1, 4});
  EXPECT_EQ(min(y, 1).to_vector(), max(y, 1).to_vector());
  EXPECT_NE(min(y, 0).to_vector(), max(y, 0).to_vector());
}

TEST_F(Random, DropoutAtTheEndsOfItsRangeKeepsAllOrNothing) {
  const Tensor x = tensor({1.0, HUGE_VAL});
  EXPECT_EQ(random::dropout(x, 0).to_vector(), x.to_vector());
  EXPECT_EQ(random::dropout(x, 1).to_vector(), std::vector<float>(2));
}

TEST_F(Random, BadArgumentsAreNamed) {
  const std::pair<std::function<void()>, const char*> cases[] = {
      {[] { random::uniform({2}, 3, 1); }, "minval <= maxval"},
      {[] { random::uniform({2}, 0, 1, DType::int32); }, "randint"},
      {[] { random::normal({2}, 0, -1); }, "stddev"},
      {[] { random::normal({Shape::unknown}); }, "known sizes"},
      {[] { random::randint({2}, 0, 257, DType::uint8); }, "fits in uint8"},
      {[] { random::randint({2}, INT64_MIN, 1, DType::int64); }, "fits in int64"},
      {[] { random::permutation(-1); }, "count"},
      {[] { random::dropout(ones({2}), NAN); }, "rate"},
      {[] { random::dropout(ones({2}), 0.5, Shape{3}); }, "noise_shape"},
  };
  for (const auto& [call, words] : cases) EXPECT_THAT(call, ThrowsMessage<Error>(HasSubstr(words)));
}

}  // namespace
}  // namespace cornu
