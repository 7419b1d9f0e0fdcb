#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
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

/// Runs the real `cornu` with `arguments`.
inline Outcome run_cornu(std::vector<std::string> arguments) {
  const TemporaryFolder folder;
  const std::string out = folder / "out";
  const std::string err = folder / "err";
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);

  arguments.insert(arguments.begin(), CORNU_PROGRAM);
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawn(&child, CORNU_PROGRAM, &streams, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw std::system_error(error, std::generic_category(), CORNU_PROGRAM);

  int status = 0;
  rusage usage = {};
  wait4(child, &status, 0, &usage);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(out),
          read_file(err), usage.ru_maxrss * 1024};
}

/// Expects a failure whose message has each of `parts`, and nothing on standard output.
inline void expect_refusal(const Outcome& outcome, std::initializer_list<std::string> parts) {
  EXPECT_GT(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
  for (const std::string& part : parts) EXPECT_THAT(outcome.err, ::testing::HasSubstr(part));
}

}  // namespace cornu::testing
