#pragma once

#include <csignal>
#include <string>

namespace cornu::cli {

/// While it lives, a crash on this thread ends the program with the status of any other error, and
/// blames the `files`. libhdf5 can crash on a damaged file.
class CrashGuard {
 public:
  explicit CrashGuard(const std::string& files);
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

 private:
  std::string message_;
  const std::string* outer_message_;
  stack_t outer_stack_ = {};
};

}  // namespace cornu::cli
