#include "command.h"

#include <CLI/CLI.hpp>

namespace cornu::cli {
namespace {

constexpr int kUsageStatus = 2;

CLI::Option* add_option(CLI::App& command, const std::string& name, Arguments::Target target,
                        const std::string& help) {
  return std::visit([&](auto* value) { return command.add_option(name, *value, help); }, target);
}

}  // namespace

void Arguments::required(const std::string& name, Target target, const std::string& help) {
  add_option(command_, name, target, help)->required();
}

void Arguments::optional(const std::string& name, Target target, const std::string& help) {
  add_option(command_, name, target, help)->capture_default_str();
}

void Arguments::flag(const std::string& name, bool* target, const std::string& help) {
  command_.add_flag(name, *target, help);
}

int dispatch(std::span<const std::unique_ptr<Command>> commands, int argc,
             const char* const* argv) {
  CLI::App program("Trains, runs and converts Keras models.", "cornu");
  program.set_version_flag("--version", "cornu " CORNU_VERSION);
  program.require_subcommand(0, 1);
  program.footer("`cornu COMMAND --help` lists a command's options, with examples.");
  for (const std::unique_ptr<Command>& command : commands) {
    const auto [name, summary, examples] = command->describe();
    CLI::App& parser = *program.add_subcommand(name, summary);
    parser.footer("Examples:\n" + examples);
    parser.final_callback([&command] { command->run(); });
    Arguments arguments(parser);
    command->declare(arguments);
  }

  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : kUsageStatus;
  }
  if (!program.get_subcommands().empty()) return 0;
  std::cerr << program.help();
  return kUsageStatus;
}

}  // namespace cornu::cli
