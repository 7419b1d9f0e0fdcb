#pragma once

#include <string_view>

#include "cornu/layers/internal/programs.h"

namespace cornu::detail {

/// Throws unless a program may have a step of this name, with that many arguments and blocks.
void check_step(std::string_view name, std::size_t argument_count, std::size_t block_count);

/// Converts a list, or the entries of a `{"dict": ...}`, with `inner`; and a plain value as it is.
Tree tree_of(const Config& expression, FunctionRef<Tree(const Config&)> inner);

}  // namespace cornu::detail
