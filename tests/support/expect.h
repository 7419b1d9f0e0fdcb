#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "cornu/framework/tree.h"

namespace cornu::testing {

/// Whether structures and shapes agree, and each element does within `tolerance` of the largest.
::testing::AssertionResult near(const Tree& actual, const Tree& expected, double tolerance = 1e-5);

/// The elements of `tensor`, for `elements_near` and GoogleMock's matchers.
inline std::vector<double> numbers(const Tensor& tensor) { return tensor.to_vector<double>(); }

/// Matches as many numbers as are `expected`, each within `tolerance`.
inline auto elements_near(const std::vector<double>& expected, double tolerance = 1e-6) {
  return ::testing::Pointwise(::testing::DoubleNear(tolerance), expected);
}

/// The message of the `cornu::Error` that `action` must throw.
std::string error_of(const std::function<void()>& action);

/// A suite whose tests run twice: op by op, and through `run` as graph functions.
class EagerAndCompiled : public ::testing::TestWithParam<bool> {
 protected:
  /// `body(inputs)`, in the way of this run.
  static Tree run(const std::function<Tree(const Tree&)>& body, const Tree& inputs = {});

  /// `body` as a step to call many times, which is traced only once.
  static std::function<void()> step_of(const std::function<void()>& body);

  /// Calls that step `count` times.
  static void run_steps(int count, const std::function<void()>& body);
};

/// Instantiates such a suite.
#define RUN_BOTH_WAYS(Suite)                               \
  INSTANTIATE_TEST_SUITE_P(Both, Suite, ::testing::Bool(), \
                           [](const auto& info) { return info.param ? "Compiled" : "Eager"; })

}  // namespace cornu::testing
