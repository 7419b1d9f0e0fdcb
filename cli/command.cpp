#include "command.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "console.h"
#include "cornu/framework/messages.h"

namespace cornu::cli {
namespace {

constexpr int kUsageStatus = 2;

CLI::Option* add_option(CLI::App& command, const std::string& name, Arguments::Target target,
                        const std::string& help) {
  return std::visit([&](auto* value) { return command.add_option(name, *value, help); }, target);
}

/// Names the first word that is no command or no flag of it. CLI11 would rather report the flag
/// that is missing as a result.
std::optional<std::string> find_typing_error(CLI::App& program,
                                             std::span<const char* const> words) {
  if (words.empty() || words[0][0] == '-') return std::nullopt;
  std::vector<std::string> known;
  for (const CLI::App* command : program.get_subcommands({})) known.push_back(command->get_name());
  if (std::ranges::count(known, words[0]) == 0) {
    const std::string word = words[0];
    return concat("there is no command \"", word, "\".",
                  messages::suggestion(word == "train" ? "fit" : word, known));
  }
  known.clear();
  for (const CLI::Option* option : program.get_subcommand(words[0])->get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string_view word : words) {
    const std::string_view flag = word.substr(0, word.find('='));
    if (!flag.starts_with("--") || flag == "--" || std::ranges::count(known, flag) > 0) continue;
    const auto longer =
        std::ranges::find_if(known, [&](auto& name) { return name.starts_with(flag); });
    return concat(words[0], " has no flag ", flag, '.',
                  messages::suggestion(longer == known.end() ? flag : *longer, known));
  }
  return std::nullopt;
}

}  // namespace

void Arguments::section(const std::string& title) { command_.option_defaults()->group(title); }

void Arguments::required(const std::string& name, Target target, const std::string& help) {
  add_option(command_, name, target, help)->required();
}

void Arguments::optional(const std::string& name, Target target, const std::string& help) {
  CLI::Option* option = add_option(command_, name, target, help);
  if (std::holds_alternative<std::vector<std::string>*>(target)) {
    option->allow_extra_args(false);  // The next word may be a positional argument.
  } else {
    option->capture_default_str();
  }
}

void Arguments::flag(const std::string& name, bool* target, const std::string& help) {
  command_.add_flag(name, *target, help);
}

int dispatch(std::span<const std::unique_ptr<Command>> commands, int argc,
             const char* const* argv) {
  CLI::App program("Trains, runs and converts Keras models.", "cornu");
  program.set_version_flag("--version", "cornu " CORNU_VERSION);
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(34);
  program.footer(
      "Examples:\n"
      "  cornu fit mlp --data wine.csv --target variety --out wine.keras\n"
      "  cornu predict wine.keras --data new.csv\n\n"
      "`cornu COMMAND --help` lists a command's options, with more examples.");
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
    if (error.get_exit_code() == 0) return program.exit(error);
    const std::span words(argv + 1, argv + argc);
    print_error(find_typing_error(program, words).value_or(error.what()) +
                "\n  Add --help to see the choices, with examples.");
    return kUsageStatus;
  }
  if (!program.get_subcommands().empty()) return 0;
  std::cerr << program.help();
  return kUsageStatus;
}

}  // namespace cornu::cli
