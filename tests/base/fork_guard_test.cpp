#include "cornu/base/fork_guard.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <thread>

namespace cornu::base {
namespace {

// Whether a child that takes both kinds of lock finds `flag` set.
bool child_sees(const std::atomic<bool>& flag) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const ForkSafeLock lock;
    _exit(flag ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(ForkGuard, AForkWaitsForAnotherThreadsGuard) {
  std::latch entered(1);
  std::atomic<bool> finished = false;
  const std::jthread holder([&] {
    const ForkGuard guard;
    entered.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    const ForkSafeLock nested;
    finished = true;
  });
  entered.wait();
  EXPECT_TRUE(child_sees(finished));
}

TEST(ForkGuard, ItsHolderMayFork) {
  const ForkGuard guard;
  EXPECT_TRUE(child_sees(true));
}

TEST(ForkGuard, ItsHolderMayWaitForTheThreadThatForks) {
  std::latch entered(1);
  std::latch forked(1);
  const std::jthread holder([&] {
    const ForkGuard guard;
    entered.count_down();
    forked.wait();
  });
  entered.wait();
  EXPECT_TRUE(child_sees(true));
  forked.count_down();
}

}  // namespace
}  // namespace cornu::base
