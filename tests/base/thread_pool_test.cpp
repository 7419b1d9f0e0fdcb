#include "cornu/base/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <limits>
#include <thread>
#include <vector>

#include "cornu/base/lockstep.h"
#include "cornu/base/machine.h"
#include "support/sanitizers.h"

namespace cornu::base {
namespace {

class ThreadPool : public testing::Test {
  void SetUp() override { set_thread_count(4); }
  void TearDown() override { set_thread_count(0); }
};

bool runs_each_part_once(int parts) {
  std::vector<int> visits(parts);
  run_parts(parts, [&](int part) { ++visits[part]; });
  return visits == std::vector<int>(parts, 1);
}

// Part 0 waits for part 1, so this returns only if a second thread takes part.
void wait_for_a_worker() {
  std::atomic<bool> arrived{false};
  run_parts(2, [&](int part) {
    if (part == 1) arrived = true;
    while (!arrived) std::this_thread::yield();
  });
}

TEST_F(ThreadPool, RunsEachPartOnce) {
  for (int round = 0; round < 2000; ++round) ASSERT_TRUE(runs_each_part_once(round % 11));
}

TEST_F(ThreadPool, WakesSleepingWorkers) {
  wait_for_a_worker();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  wait_for_a_worker();
  EXPECT_TRUE(runs_each_part_once(4));
}

TEST_F(ThreadPool, ServesNestedAndConcurrentCallers) {
  std::atomic<int> failures{0};
  const auto call = [&] {
    for (int round = 0; round < 200; ++round) {
      run_parts(3, [&](int) { failures += runs_each_part_once(5) ? 0 : 1; });
    }
  };
  {
    const std::jthread first(call);
    const std::jthread second(call);
    call();
  }
  EXPECT_EQ(failures, 0);
}

TEST_F(ThreadPool, StartsAfreshInAForkedChild) {
  SKIP_UNDER_SANITIZERS();  // ThreadSanitizer allows no threads in the child of a threaded process.
  wait_for_a_worker();
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    wait_for_a_worker();
    _exit(runs_each_part_once(7) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(ThreadPool, FlushesDenormalsOnlyInsideParts) {
  volatile float smallest = std::numeric_limits<float>::min();
  std::vector<float> halves(4, 1);
  run_parts(4, [&](int part) { halves[part] = smallest / 2; });
  EXPECT_EQ(halves, std::vector<float>(4, 0));
  EXPECT_GT(smallest / 2, 0);
}

TEST(CgroupLimit, IsTheTightestQuotaOfAGroupAndItsAncestors) {
  const std::filesystem::path root = testing::TempDir() + "cgroup" + std::to_string(getpid());
  const auto write = [&](const char* name, const char* text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("version2", "0::/outer/inner\n");
  write("outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_core_limit(root / "version2", root), 0);
  write("outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_core_limit(root / "version2", root), 3);

  write("version1", "5:cpuset:/outer\n4:cpu,cpuacct:/docker/hidden\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_core_limit(root / "version1", root), 0);
  write("cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_core_limit(root / "version1", root), 1);
  remove_all(root);
}

TEST(Lockstep, StartsARoundWhenTheTeamHasFinishedTheLast) {
  const Lockstep lockstep{.teams = 2, .team_size = 3, .rounds = 200};
  alignas(64) std::byte scratch[1024];
  ASSERT_LE(lockstep.scratch_bytes(), sizeof(scratch));
  for (const int threads : {1, 2, 6}) {
    set_thread_count(threads);
    // Not atomic: the rounds alone must order these accesses. Even and odd rounds take turns.
    std::int64_t sums[2][6] = {};
    lockstep.run(scratch, [&](int part, std::int64_t round) {
      const std::int64_t* const team = sums[round % 2] + part / 3 * 3;
      sums[(round + 1) % 2][part] = std::min({team[0], team[1], team[2]}) + 1;
    });
    for (const std::int64_t sum : sums[0]) EXPECT_EQ(sum, lockstep.rounds) << threads;
  }
  set_thread_count(0);
}

}  // namespace
}  // namespace cornu::base
