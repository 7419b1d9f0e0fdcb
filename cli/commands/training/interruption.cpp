#include "commands/training/interruption.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace cornu::cli {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<int> cause = SIGINT;

void remember(int signal) {
  cause = signal;
  interrupted = true;
}

}  // namespace

const std::atomic<bool>& catch_interruptions() {
  std::signal(SIGINT, remember);
  std::signal(SIGTERM, remember);
  if (std::signal(SIGHUP, remember) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // As under nohup.
  // Ctrl-C also ends a `tee` that reads the progress.
  std::signal(SIGPIPE, SIG_IGN);
  return interrupted;
}

void end_as_interrupted() {
  std::fflush(stdout);
  std::signal(cause, SIG_DFL);
  std::raise(cause);
  std::_Exit(128 + cause);
}

}  // namespace cornu::cli
