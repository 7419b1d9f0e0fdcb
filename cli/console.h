#pragma once

#include <string>
#include <string_view>

#include "cornu/framework/messages.h"

// What the program says on standard error, and its checks of paths.

namespace cornu::cli {

using messages::concat;

/// Says what the program is doing.
void print_note(std::string_view message);
/// Says what is probably a mistake.
void print_warning(std::string_view message);
/// Says why the program fails.
void print_error(std::string_view message);

/// Whether both paths lead to one existing file.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace cornu::cli
