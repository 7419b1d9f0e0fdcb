#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "commands/commands.h"
#include "console.h"
#include "cornu/framework/error.h"

int main(int argc, char** argv) {
  using namespace cornu::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then fails like a full disk.
  cornu::set_warning_handler(print_warning);
  try {
    const std::unique_ptr<Command> commands[] = {
        fit_command(),  evaluate_command(), predict_command(), summary_command(),
        plot_command(), convert_command(),  bench_command(),   examples_command()};
    const int status = dispatch(commands, argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    std::perror("cornu: cannot write the results");
  } catch (const std::bad_alloc&) {
    print_error("out of memory. Try a smaller --batch-size.");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return 1;
}
