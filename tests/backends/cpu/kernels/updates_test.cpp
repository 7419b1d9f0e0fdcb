#include "cornu/kernels/updates.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

#include "guarded_array.h"

namespace cornu::kernels {
namespace {

constexpr std::int64_t kCounts[] = {1, 15, 33, 40001};

TEST(Updates, AdamFollowsItsFormula) {
  for (const std::int64_t count : kCounts) {
    const AdamRule rule = {.step = 0.01F, .m_rate = 0.1F, .v_rate = 0.001F, .epsilon = 1e-7F};
    const Doubles g = quarters(count);
    const Doubles old_w = quarters(count);
    const Doubles old_m = quarters(count);
    Doubles old_v = quarters(count);
    for (double& value : old_v) value = std::abs(value);
    Doubles w(count);
    Doubles m(count);
    Doubles v(count);
    for (std::int64_t i = 0; i < count; ++i) {
      m[i] = old_m[i] + (g[i] - old_m[i]) * rule.m_rate;
      v[i] = old_v[i] + (g[i] * g[i] - old_v[i]) * rule.v_rate;
      w[i] = old_w[i] - rule.step * m[i] / (std::sqrt(v[i]) + rule.epsilon);
    }
    for_each_machine([&] {
      const Floats weights(old_w);
      const Floats means(old_m);
      const Floats new_v(count);
      adam_update(rule, Floats(g).data(), {weights.data(), weights.data()},
                  {means.data(), means.data()}, {Floats(old_v).data(), new_v.data()}, count);
      EXPECT_TRUE(agree(weights.values(), w, 1e-6));
      EXPECT_TRUE(agree(means.values(), m, 1e-6));
      EXPECT_TRUE(agree(new_v.values(), v, 1e-6));
    });
  }
}

TEST(Updates, AdamSurvivesExtremeGradientsAndPassesNanOn) {
  const AdamRule rule = {.step = 1, .m_rate = 1, .v_rate = 1, .epsilon = 1e-7F};
  for_each_machine([&] {
    const Floats weights(Doubles(5));
    const Floats means(Doubles(5));
    const Floats variances(Doubles(5));
    adam_update(rule, Floats({0, 1e-7, -1e18, 1e30, NAN}).data(), {weights.data(), weights.data()},
                {means.data(), means.data()}, {variances.data(), variances.data()}, 5);
    EXPECT_TRUE(agree(weights.values(), {0, -0.5, 1, 0, NAN}, 1e-6));
  });
}

TEST(Updates, MomentumFollowsItsFormula) {
  for (const std::int64_t count : kCounts) {
    for (const bool nesterov : {false, true}) {
      const Doubles g = quarters(count);
      const Doubles old_w = quarters(count);
      const Doubles old_a = quarters(count);
      Doubles w(count);
      Doubles a(count);
      for (std::int64_t i = 0; i < count; ++i) {
        a[i] = 0.75 * old_a[i] - 0.5 * g[i];
        w[i] = old_w[i] + (nesterov ? 0.75 * a[i] - 0.5 * g[i] : a[i]);
      }
      for_each_machine([&] {
        const Floats weights(count);
        const Floats velocity(old_a);
        momentum_update({0.5F, 0.75F, nesterov}, Floats(g).data(),
                        {Floats(old_w).data(), weights.data()}, {velocity.data(), velocity.data()},
                        count);
        EXPECT_TRUE(agree(weights.values(), w));
        EXPECT_TRUE(agree(velocity.values(), a));
      });
    }
  }
}

}  // namespace
}  // namespace cornu::kernels
