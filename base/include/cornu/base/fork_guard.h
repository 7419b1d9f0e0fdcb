#pragma once

// A forked child has only the thread that forked. A lock that another thread held stays held in it
// for good, and a static that another thread was making is never finished.

namespace cornu::base {

/// Makes a `fork()` on another thread wait until this is destroyed. That covers every lock and
/// lazily made static on the way, those in libzip and libc too. Guards nest, and any number of
/// threads may hold one.
///
/// The holder may itself be waiting for the thread that forks, on a pipe or in a callback of the
/// host's. So `fork()` waits for two seconds at most.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

/// Holds the process's one mutex for a library that is not thread-safe. `fork()` waits for it
/// however long that takes, so its holder must wait for nothing. It is not recursive.
class ForkSafeLock {
 public:
  ForkSafeLock();
  ForkSafeLock(const ForkSafeLock&) = delete;
  ForkSafeLock& operator=(const ForkSafeLock&) = delete;
  ~ForkSafeLock();

 private:
  ForkGuard guard_;
};

}  // namespace cornu::base
