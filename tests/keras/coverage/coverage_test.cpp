// Whatever cornu registers has a case in the comparison with Keras. This reads the cases as text,
// so it needs neither Python nor Keras.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "cornu/layers/internal/registry.h"
#include "cornu/layers/registry.h"
#include "cornu/metrics/internal/registry.h"
#include "cornu/optimizers/internal/registry.h"

namespace cornu {
namespace {

/// The code in a file, without the comments that begin with `comment`.
std::string code_in(const std::filesystem::path& path, const std::string& comment) {
  std::ifstream file(path);
  std::string code;
  for (std::string line; std::getline(file, line);) code += line.substr(0, line.find(comment));
  return code;
}

std::string all_cases() {
  std::string code = code_in("keras/driver/models.cpp", "//") + code_in("keras/strings.py", "#");
  for (const auto& entry : std::filesystem::directory_iterator("keras/cases")) {
    if (entry.path().extension() == ".py") code += code_in(entry.path(), "#");
  }
  return code;
}

/// Classes that a case makes under another name than the one in files.
const std::map<std::string, std::string> kSpellings = {
    {"Functional", "keras.Model("},      {"GroupedQueryAttention", "layers.GroupQueryAttention("},
    {"InputLayer", "keras.Input("},      {"Momentum", "make<Momentum>("},
    {"Sequential", "keras.Sequential("},
};

void expect_cases(const std::vector<std::string>& names, const std::string& before,
                  const std::string& after) {
  ASSERT_FALSE(names.empty());
  const std::string code = all_cases();
  for (const std::string& name : names) {
    const std::string use = kSpellings.contains(name) ? kSpellings.at(name) : before + name + after;
    EXPECT_TRUE(code.find(use) != std::string::npos)
        << name << " is not compared with Keras. Add a line with " << use
        << " to tests/keras/cases, and run scripts/check-keras.";
  }
}

TEST(KerasJudges, EveryLayer) { expect_cases(registered_layers(), "layers.", "("); }

TEST(KerasJudges, EveryActivation) { expect_cases(detail::registered_activations(), "\"", "\""); }

TEST(KerasJudges, EveryLoss) { expect_cases(detail::registered_losses(), "losses.", "("); }

TEST(KerasJudges, EveryMetric) { expect_cases(detail::registered_metrics(), "metrics.", "("); }

TEST(KerasJudges, EveryOptimizer) {
  expect_cases(detail::registered_optimizers(), "optimizers.", "(");
}

TEST(KerasJudges, EverySchedule) {
  expect_cases(detail::registered_schedules(), "schedules.", "(");
}

}  // namespace
}  // namespace cornu
