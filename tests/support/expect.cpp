#include "support/expect.h"

#include <algorithm>
#include <cmath>

#include "cornu/framework/function.h"

namespace cornu::testing {

::testing::AssertionResult near(const Tree& actual, const Tree& expected, double tolerance) {
  const auto same_shape = [](const Tensor& a, const Tensor& b) { return a.shape() == b.shape(); };
  if (!actual.matches(expected, same_shape)) {
    return ::testing::AssertionFailure()
           << "expected " << describe(expected) << ", found " << describe(actual);
  }
  const std::vector<Tensor> found = actual.flatten();
  const std::vector<Tensor> wanted = expected.flatten();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::vector<double> a = found[i].to_vector<double>();
    const std::vector<double> b = wanted[i].to_vector<double>();
    double largest = 1;
    for (const double value : b) largest = std::max(largest, std::abs(value));
    for (std::size_t k = 0; k < a.size(); ++k) {
      if (std::abs(a[k] - b[k]) <= tolerance * largest) continue;
      return ::testing::AssertionFailure() << "element " << k << " of tensor " << i << " is "
                                           << a[k] << " and not " << b[k] << ":\n"
                                           << found[i];
    }
  }
  return ::testing::AssertionSuccess();
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

Tree EagerAndCompiled::run(const std::function<Tree(const Tree&)>& body, const Tree& inputs) {
  return GetParam() ? function(body)(inputs) : body(inputs);
}

std::function<void()> EagerAndCompiled::step_of(const std::function<void()>& body) {
  if (!GetParam()) return body;
  return [compiled = function(body)] { compiled(); };
}

void EagerAndCompiled::run_steps(int count, const std::function<void()>& body) {
  const std::function<void()> step = step_of(body);
  for (int i = 0; i < count; ++i) step();
}

}  // namespace cornu::testing
