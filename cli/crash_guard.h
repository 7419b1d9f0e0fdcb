#pragma once

#include <array>
#include <csignal>
#include <string>

namespace cornu::cli {

/// While it lives, a crash ends the program with `message` and the status of any other error.
/// libhdf5 can crash on a damaged file, and nothing is lost by ending while one is being read.
class CrashGuard {
 public:
  explicit CrashGuard(std::string message);
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

 private:
  static constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

  std::string message_;
  std::array<struct sigaction, kSignals.size()> previous_actions_ = {};
  stack_t previous_stack_ = {};
};

}  // namespace cornu::cli
