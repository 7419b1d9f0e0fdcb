#include "crash_guard.h"

#include <unistd.h>

#include <array>
#include <mutex>
#include <utility>
#include <vector>

namespace cornu::cli {
namespace {

constinit thread_local const std::string* current_message = nullptr;

std::array<struct sigaction, NSIG> earlier_actions;

void on_crash(int signal) {
  if (current_message == nullptr) {  // No file is to blame, so crash as without a guard.
    ::sigaction(signal, &earlier_actions[signal], nullptr);
    ::raise(signal);
    return;
  }
  const std::string& message = *current_message;
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(1);
}

void catch_crashes() {
  struct sigaction action = {};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    ::sigaction(signal, &action, &earlier_actions[signal]);
  }
}

}  // namespace

CrashGuard::CrashGuard(const std::string& files)
    : message_("cornu: \"" + files +
               "\": the file is damaged in a way that crashed its reader. Download or copy it "
               "again.\n"),
      outer_message_(std::exchange(current_message, &message_)) {
  static std::once_flag once;
  std::call_once(once, catch_crashes);
  // The handler needs a stack of its own, since the crash may be an overflow.
  thread_local std::vector<char> handler_stack(64 << 10);
  const stack_t stack = {
      .ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
  ::sigaltstack(&stack, &outer_stack_);
}

CrashGuard::~CrashGuard() {
  ::sigaltstack(&outer_stack_, nullptr);
  current_message = outer_message_;
}

}  // namespace cornu::cli
