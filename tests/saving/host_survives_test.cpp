// The program that loads a model outlives a damaged file, and a fork.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <random>
#include <thread>

#include "cornu/framework/function.h"
#include "cornu/framework/ops.h"
#include "cornu/models/model.h"
#include "support/files.h"
#include "support/keras_fixtures.h"
#include "support/sanitizers.h"

namespace cornu::testing {
namespace {

long peak_bytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

TEST(HostSurvives, AFlippedBitInAKerasFile) {
  const std::string whole = read_file(keras_fixture("keras2_sgd.h5"));
  const auto is_in_config = [&](std::size_t position) {
    return position >= whole.find("{\"") && position <= whole.rfind("}}");
  };
  const long peak_before = peak_bytes();
  std::mt19937 random(1);
  int refused = 0;
  set_warning_handler([](std::string_view) {});
  for (int trial = 0; trial < 1500; ++trial) {
    std::string damaged = whole;
    const std::size_t position = random() % whole.size();
    damaged[position] ^= static_cast<char>(1 << random() % 8);
    try {
      load_model(std::as_bytes(std::span(damaged)));
    } catch (const FileError&) {
      ++refused;
    } catch (const UnsupportedError& error) {  // A changed name may as well be a newer Keras's.
      EXPECT_TRUE(is_in_config(position)) << position << ": " << error.what();
    }
  }
  set_warning_handler(nullptr);
  EXPECT_GT(refused, 100);
  SKIP_UNDER_SANITIZERS();
  EXPECT_LT(peak_bytes() - peak_before, 20 << 20);
}

/// Forks while another thread repeats `work`, and expects each child to get through it once.
void expect_children_to_finish(const std::function<void(const std::string& who)>& work) {
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) work("parent");
  });
  for (int trial = 0; trial < 10; ++trial) {
    usleep(700 * trial);
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      work("child");
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0) << trial;
  }
}

TEST(HostSurvives, InAChildForkedWhileAnotherThreadLoadsAndSaves) {
  SKIP_UNDER_SANITIZERS();  // ThreadSanitizer allows no threads in the child of a threaded process.
  const TemporaryFolder folder;
  expect_children_to_finish([&](const std::string& who) {
    load_model(keras_fixture("keras3.keras")).save(folder / (who + ".keras"));
  });
}

TEST(HostSurvives, InAChildForkedWhileAnotherThreadPacksWeights) {
  SKIP_UNDER_SANITIZERS();
  const Variable kernel(ones({1000, 1000}));
  const Function predict = function([&](const Tensor& x) { return matmul(x, kernel); });
  expect_children_to_finish([&, values = ones({1000, 1000})](const std::string&) {
    kernel.assign(values);
    predict(ones({4, 1000}));
  });
}

}  // namespace
}  // namespace cornu::testing
