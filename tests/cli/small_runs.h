#pragma once

#include <cmath>

#include "cli/program.h"

namespace cornu::testing {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// Runs `cornu`, which must succeed, and returns its standard output.
inline std::string output_of(const Words& arguments) {
  const Outcome outcome = run_cornu(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

/// A folder with a table in which `kind` and `sum` follow from the columns a and b.
class SmallRuns : public ::testing::Test {
 protected:
  static std::string table(int rows, const std::string& low = "low") {
    std::string text = "a,b,sum,kind\n";
    for (int row = 0; row < rows; ++row) {
      const int a = row * 37 % 101;
      const int b = row * 59 % 103;
      for (const int number : {a, b, 1000 + 10 * (a + b)}) text += std::to_string(number) + ',';
      text += (a > b ? "high" : low) + '\n';
    }
    return text;
  }

  const TemporaryFolder folder_;
  const std::string data_ = folder_.write("table.csv", table(200));
  const std::string out_ = folder_ / "model.keras";
  const Words on_table_ = {"--data", data_, "--target", "kind", "--threads", "1"};
  const Words fit_ = Words{"fit", "mlp"} + on_table_;
};

}  // namespace cornu::testing
