#pragma once

#include <gmock/gmock.h>

#include "cornu/framework/tensor.h"

// Each rank runs every test. No test may return early on one rank alone, so none uses ASSERT.

namespace cornu::testing {

inline void expect_near(const Tensor& actual, const Tensor& expected, double tolerance = 2e-5) {
  EXPECT_EQ(actual.spec(), expected.spec());
  EXPECT_THAT(actual.to_vector<double>(),
              ::testing::Pointwise(::testing::DoubleNear(tolerance), expected.to_vector<double>()));
}

}  // namespace cornu::testing
