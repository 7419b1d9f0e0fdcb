#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <vector>

#include "cornu/framework/function.h"
#include "cornu/framework/ops.h"
#include "cornu/optimizers/optimizers.h"

namespace cornu::testing {

/// A suite whose tests run twice: op by op, and with each step as a graph function.
class BothWays : public ::testing::TestWithParam<bool> {
 protected:
  static std::function<void()> step_of(const std::function<void()>& body) {
    if (!GetParam()) return body;
    return [compiled = function(body)] { compiled(); };
  }

  static void repeat(int count, const std::function<void()>& body) {
    const std::function<void()> step = step_of(body);
    for (int i = 0; i < count; ++i) step();
  }
};

inline auto near(const std::vector<double>& expected, double tolerance = 1e-6) {
  return ::testing::Pointwise(::testing::DoubleNear(tolerance), expected);
}

inline std::vector<double> numbers(const Tensor& tensor) { return tensor.to_vector<double>(); }

}  // namespace cornu::testing
