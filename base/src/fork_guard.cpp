#include "cornu/base/fork_guard.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

// Waiting is rare, so it polls. A condition variable would need repair in the child.

namespace cornu::base {
namespace {

constexpr std::chrono::seconds kLongestWait(2);
constexpr std::chrono::microseconds kPollInterval(100);

constinit std::atomic<int> guarded_threads = 0;
constinit std::atomic<int> pending_forks = 0;
constinit thread_local int guard_depth = 0;
constinit std::mutex library_mutex;

int own_share() { return guard_depth > 0 ? 1 : 0; }

void before_fork() {
  ++pending_forks;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (guarded_threads > own_share() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kPollInterval);
  }
  library_mutex.lock();
}

void in_parent() {
  library_mutex.unlock();
  --pending_forks;
}

void in_child() {
  library_mutex.unlock();
  pending_forks = 0;
  guarded_threads = own_share();
}

// At start-up, since a fork that is under way would miss handlers that the first guard added.
[[maybe_unused]] const int kRegistered = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

ForkGuard::ForkGuard() {
  if (guard_depth++ > 0) return;
  // Each side announces itself before it looks for the other, so at least one sees the other.
  for (++guarded_threads; pending_forks > 0; ++guarded_threads) {
    --guarded_threads;
    while (pending_forks > 0) std::this_thread::sleep_for(kPollInterval);
  }
}

ForkGuard::~ForkGuard() {
  if (--guard_depth == 0) --guarded_threads;
}

ForkSafeLock::ForkSafeLock() { library_mutex.lock(); }

ForkSafeLock::~ForkSafeLock() { library_mutex.unlock(); }

}  // namespace cornu::base
