#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "cornu/framework/config.h"
#include "cornu/framework/tree.h"

namespace cornu::detail {

/// The most characters in an expression, and the most bytes in the code that it is read from.
inline constexpr std::size_t kMaxExpressionLength = 1 << 16;

/// A finite number, or nested lists of them, as an expression. Empty for any other value.
std::string literal(const Config& value);

/// The tensor that `expression` gives for `x`. docs/lambdas.md has the syntax, which is Python's.
Tensor evaluate_expression(std::string_view expression, const Tree& x);

}  // namespace cornu::detail
