#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <cstdlib>
#include <sstream>

namespace cornu::testing {

/// Checks a RapidCheck property on `count` cases, the same each time. The variable CORNU_TEST_SEED
/// picks other ones.
template <typename Property>
void check_property(int count, int max_size, const Property& property) {
  rc::detail::TestParams parameters;
  const char* const seed = std::getenv("CORNU_TEST_SEED");
  parameters.seed = seed == nullptr ? 1 : std::strtoull(seed, nullptr, 10);
  parameters.maxSuccess = count;
  parameters.maxSize = max_size;
  rc::detail::TestListenerAdapter silent;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, silent);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace cornu::testing
