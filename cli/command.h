#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace CLI {
class App;
}

namespace cornu::cli {

/// Declares the arguments of one command. Only its source file includes CLI11, which is slow to
/// compile.
class Arguments {
 public:
  /// Where a value goes. What it holds beforehand is the default. A list gets one for each use.
  using Target =
      std::variant<std::string*, int*, std::int64_t*, double*, std::optional<std::int64_t>*,
                   std::optional<double>*, std::vector<std::string>*>;

  explicit Arguments(CLI::App& command) : command_(command) {}

  /// An argument that must be given: by position if `name` has no dashes.
  void required(const std::string& name, Target target, const std::string& help);
  /// One that may be left out.
  void optional(const std::string& name, Target target, const std::string& help);
  /// One that takes no value.
  void flag(const std::string& name, bool* target, const std::string& help);
  /// In the help, puts the flags that follow under `title`.
  void section(const std::string& title);

 private:
  CLI::App& command_;
};

/// What `--help` says about a command.
struct Description {
  std::string name;
  std::string summary;
  std::string examples;
};

/// One of the program's commands. Results go to standard output, and all else to standard error.
class Command {
 public:
  virtual ~Command() = default;

  virtual Description describe() const = 0;
  virtual void declare(Arguments& arguments) = 0;
  /// Throws if it fails.
  virtual void run() = 0;
};

/// Parses the command line and runs the command that it names. Returns the exit status.
int dispatch(std::span<const std::unique_ptr<Command>> commands, int argc, const char* const* argv);

}  // namespace cornu::cli
