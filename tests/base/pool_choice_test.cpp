#include "cornu/base/pool_choice.h"

#include <gtest/gtest.h>

#include <chrono>
#include <thread>
#include <vector>

#include "cornu/base/thread_pool.h"

namespace cornu::base {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr int kRuns = 50'000;

/// The share of runs that leave the pool out, if they report these times.
double share_alone(PoolChoice& choice, nanoseconds with_pool, nanoseconds alone) {
  int count = 0;
  for (int run = 0; run < kRuns; ++run) {
    count += choice.is_alone();
    choice.record(choice.is_alone() ? alone : with_pool);
  }
  return static_cast<double>(count) / kRuns;
}

TEST(PoolChoice, FollowsWhicheverIsQuicker) {
  PoolChoice choice;
  EXPECT_LT(share_alone(choice, 20us, 30us), 0.01);
  EXPECT_GT(share_alone(choice, 55us, 30us), 0.95);
  EXPECT_LT(share_alone(choice, 20us, 30us), 0.03);
}

TEST(PoolChoice, WaitsForTheWorkersToWake) {
  PoolChoice choice;
  for (int run = 0; run < 100; ++run) choice.record(choice.is_alone() || run < 8 ? 30us : 55us);
  EXPECT_TRUE(choice.is_alone());
}

TEST(PoolChoice, NeverTriesLongOrTinyWorkAlone) {
  PoolChoice choice;
  EXPECT_EQ(share_alone(choice, 1ms, 1us), 0);
  EXPECT_EQ(share_alone(choice, 300ns, 100ns), 0);
}

TEST(PoolChoice, ReturnsToThePoolOnceWorkGrows) {
  PoolChoice choice;
  for (int run = 0; run < 100; ++run) choice.record(choice.is_alone() ? 30us : 55us);
  ASSERT_TRUE(choice.is_alone());
  EXPECT_EQ(share_alone(choice, 1s, 2s), 1.0 / kRuns);
}

TEST(PoolChoice, AloneRunsTheSamePartsOnTheCaller) {
  set_thread_count(4);
  PoolChoice choice;
  while (!choice.is_alone()) choice.record(50us);
  std::vector<std::thread::id> runners;
  choice.run([&] {
    runners.resize(thread_count());
    run_parts(thread_count(), [&](int part) {
      std::this_thread::sleep_for(5ms);  // Time for a worker to take a part, if it were asked.
      runners[part] = std::this_thread::get_id();
    });
  });
  set_thread_count(0);
  EXPECT_EQ(runners, std::vector(4, std::this_thread::get_id()));
}

}  // namespace
}  // namespace cornu::base
