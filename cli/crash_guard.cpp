#include "crash_guard.h"

#include <unistd.h>

#include <atomic>
#include <utility>

namespace cornu::cli {
namespace {

std::atomic<const std::string*> current_message = nullptr;

// The handler needs a stack of its own, since the crash may be an overflow.
std::array<char, 64 << 10> handler_stack;

void report_and_exit(int) {
  const std::string& message = *current_message;
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(1);
}

}  // namespace

CrashGuard::CrashGuard(std::string message) : message_(std::move(message)) {
  current_message = &message_;
  const stack_t stack = {
      .ss_sp = handler_stack.data(), .ss_flags = 0, .ss_size = handler_stack.size()};
  ::sigaltstack(&stack, &previous_stack_);
  struct sigaction action = {};
  action.sa_handler = report_and_exit;
  action.sa_flags = SA_ONSTACK;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], &action, &previous_actions_[i]);
  }
}

CrashGuard::~CrashGuard() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], &previous_actions_[i], nullptr);
  }
  ::sigaltstack(&previous_stack_, nullptr);
}

}  // namespace cornu::cli
