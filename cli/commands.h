#pragma once

#include <memory>

#include "command.h"

// Each command has a source file of its name, and a line in main.cpp.

namespace cornu::cli {

std::unique_ptr<Command> fit_command();
std::unique_ptr<Command> evaluate_command();
std::unique_ptr<Command> predict_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> bench_command();

}  // namespace cornu::cli
