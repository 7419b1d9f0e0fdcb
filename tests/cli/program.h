#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "support/files.h"

namespace cornu::testing {

/// How a run of the program ended.
struct Outcome {
  int status = 0;  ///< Negative for the number of a signal.
  std::string out;
  std::string err;
  long peak_bytes = 0;
};

/// The real `cornu`, while it runs.
class Process {
 public:
  /// `terminal` names a device to use as standard error.
  explicit Process(std::vector<std::string> arguments, const std::string& terminal = "") {
    const std::string err = terminal.empty() ? err_ : terminal;
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, out_.c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, err.c_str(), O_WRONLY | O_NOCTTY, 0);

    arguments.insert(arguments.begin(), CORNU_PROGRAM);
    std::vector<char*> argv;
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    const int error = posix_spawn(&child_, CORNU_PROGRAM, &streams, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&streams);
    if (error != 0) throw std::system_error(error, std::generic_category(), CORNU_PROGRAM);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (child_ != 0) end(SIGKILL);
  }

  /// Returns once standard error holds `text`, or the program has ended.
  void await(const std::string& text) const {
    siginfo_t ending = {};
    while (read_file(err_).find(text) == std::string::npos && ending.si_pid == 0) {
      usleep(500);
      waitid(P_PID, child_, &ending, WEXITED | WNOHANG | WNOWAIT);
    }
  }

  /// Sends `signal`, if any, and waits for the end.
  Outcome end(int signal = 0) {
    kill(child_, signal);
    int status = 0;
    rusage usage = {};
    wait4(std::exchange(child_, 0), &status, 0, &usage);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(out_),
            read_file(err_), usage.ru_maxrss * 1024};
  }

 private:
  TemporaryFolder folder_;
  std::string out_ = folder_.write("out", "");
  std::string err_ = folder_.write("err", "");
  pid_t child_ = 0;
};

/// Runs the real `cornu` with `arguments`.
inline Outcome run_cornu(std::vector<std::string> arguments) {
  return Process(std::move(arguments)).end();
}

/// Expects a failure whose message has each of `parts`, and nothing on standard output.
inline void expect_refusal(const Outcome& outcome, std::initializer_list<std::string> parts) {
  EXPECT_GT(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
  for (const std::string& part : parts) EXPECT_THAT(outcome.err, ::testing::HasSubstr(part));
}

}  // namespace cornu::testing
