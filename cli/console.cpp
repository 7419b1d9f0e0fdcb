#include "console.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace cornu::cli {
namespace {

std::string_view environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// `colour` is that of the label, in ANSI's numbers.
void print_line(std::string_view colour, std::string_view label, std::string_view message) {
  const bool coloured = isatty(STDERR_FILENO) != 0 && environment("NO_COLOR").empty() &&
                        environment("TERM") != "dumb";
  const std::string line = coloured ? concat("\x1b[", colour, 'm', label, "\x1b[0m", message, '\n')
                                    : concat(label, message, '\n');
  std::fputs(line.c_str(), stderr);
}

}  // namespace

void print_note(std::string_view message) { print_line("36", message, ""); }

void print_warning(std::string_view message) { print_line("1;33", "cornu: warning: ", message); }

void print_error(std::string_view message) { print_line("1;31", "cornu: ", message); }

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return std::filesystem::equivalent(a, b, absent);
}

}  // namespace cornu::cli
