// Draws by rejection, and random choices. A tolerance is about five standard errors.

#include <cmath>

#include "cornu/framework/random.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

constexpr std::int64_t kDraws = 40000;

void expect_moments(const Tensor& draws, double expected_mean, double expected_variance) {
  const Tensor wide = cast(draws, DType::float64);
  EXPECT_NEAR(mean(wide).item<double>(), expected_mean, 5 * std::sqrt(expected_variance / kDraws));
  EXPECT_NEAR(var(wide).item<double>(), expected_variance, 0.12 * expected_variance);
}

TEST(Distributions, HaveTheirMoments) {
  for (const double a : {0.3, 1.0, 7.0, 1e6}) {
    expect_moments(random::gamma({kDraws}, a, DType::float32, 1), a, a);
  }
  for (const auto& [a, b] : {std::pair{2.0, 5.0}, {0.001, 0.002}}) {
    expect_moments(random::beta({kDraws}, a, b, DType::float32, 2), a / (a + b),
                   a * b / ((a + b) * (a + b) * (a + b + 1)));
  }
  for (const auto& [n, p] : {std::pair{1, 0.3}, {30, 0.9}, {21, 0.5}, {1000000, 0.7}, {5, 1.0}}) {
    expect_moments(random::binomial({kDraws}, n, p, DType::int32, 3), n * p, n * p * (1 - p));
  }
}

TEST(Distributions, BinomialHasItsMasses) {
  constexpr int kTrials = 40;
  for (const double p : {0.1, 0.3}) {
    const Tensor draws = random::binomial({kDraws}, kTrials, p, DType::int32, 4);
    double mass = std::pow(1 - p, kTrials);
    for (int k = 0; k <= kTrials; ++k) {
      EXPECT_NEAR(mean(equal(draws, k)).item(), mass, 5 * std::sqrt(mass / kDraws) + 1e-4) << k;
      mass *= (kTrials - k) / (k + 1.0) * p / (1 - p);
    }
  }
}

TEST(Distributions, AreTheSameInAGraphFunction) {
  const Code code = [](detail::Inputs in) -> List {
    return {random::gamma({9, 3}, in[0], DType::float32, 1),
            random::beta({9, 3}, in[0], 2, DType::float32, 2),
            random::binomial({9, 3}, in[0] * 10, 0.4, DType::float32, 3),
            random::categorical(in[0], 9, DType::int32, 4), random::shuffle(in[0], 0, 5)};
  };
  const List inputs = {tensor({0.5, 2.0, 30.0})};
  EXPECT_TRUE(agree(compiled(code, inputs), code(inputs), 1e-6));
}

TEST(Distributions, CheckTheirParameters) {
  EXPECT_FAILS(random::gamma({2}, 0), "alpha must be positive");
  EXPECT_FAILS(random::gamma({2}, ones({3, 2})), "must broadcast");
  EXPECT_FAILS(random::beta({2}, 1, 1, DType::int32), "floating-point");
  EXPECT_FAILS(random::binomial({2}, 3, 1.5), "from 0 to 1");
  const Tensor bad = tensor({-1.0, NAN, INFINITY});
  EXPECT_TRUE(all(isnan(random::gamma({3}, bad))).item<bool>());
  EXPECT_TRUE(all(isnan(random::binomial({3}, bad, 0.5))).item<bool>());
  EXPECT_TRUE(all(isnan(random::binomial({3}, 4, bad))).item<bool>());
}

TEST(RandomChoices, FollowTheirProbabilities) {
  const Tensor shares = tensor({{0.0, 0.2, 0.0, 0.5, 0.3}, {0.9, 0.0, 0.1, 0.0, 0.0}});
  const Tensor seen =
      mean(one_hot(random::categorical(log(shares), kDraws, DType::int32, 1), 5), 1);
  EXPECT_TRUE(agree(seen, shares, 0.006));
  EXPECT_TRUE(agree(seen > 0, shares > 0));
  EXPECT_FAILS(random::categorical(ones({2, 0}), 1), "(..., classes)");

  const Tensor rows = counting({20, 2});
  const Tensor shuffled = random::shuffle(rows, 0, 1);
  EXPECT_FALSE(agree(shuffled, rows));
  EXPECT_TRUE(agree(take(shuffled, argsort(take(shuffled, 0, 1)), 0), rows));
}

}  // namespace
}  // namespace cornu
