#include <cstdio>
#include <exception>
#include <new>

#include "commands.h"

int main(int argc, char** argv) {
  using namespace cornu::cli;
  try {
    const std::unique_ptr<Command> commands[] = {
        fit_command(), evaluate_command(), predict_command(), convert_command(), bench_command()};
    const int status = dispatch(commands, argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    std::perror("cornu: cannot write the results");
  } catch (const std::bad_alloc&) {
    std::fputs("cornu: out of memory. Try a smaller --batch-size.\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cornu: %s\n", error.what());
  }
  return 1;
}
