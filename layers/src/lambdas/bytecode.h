#pragma once

#include <optional>
#include <string>

#include "cornu/framework/config.h"

namespace cornu::detail {

/// The expression in `x` that the Python function in a `Lambda`'s config computes, if that is plain
/// arithmetic on its argument and on constants in the config. The bytecode is read, and never run.
std::optional<std::string> decompile_lambda(const Config& config);

}  // namespace cornu::detail
