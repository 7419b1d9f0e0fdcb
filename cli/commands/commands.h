#pragma once

#include <memory>

#include "command.h"

// Each command has a line in main.cpp.

namespace cornu::cli {

std::unique_ptr<Command> fit_command();
std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> predict_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> summary_command();
std::unique_ptr<Command> plot_command();
std::unique_ptr<Command> examples_command();

}  // namespace cornu::cli
