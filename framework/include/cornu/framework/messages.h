#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cornu/framework/support/text.h"

namespace cornu::detail {

/// ` Did you mean "relu"?` for the closest of `known`, or nothing if none is close.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

}  // namespace cornu::detail

/// What cornu words its own messages with, for a program that wants to sound alike.
namespace cornu::messages {

/// Joins text, numbers, shapes and dtypes, whatever the locale.
using detail::concat;
/// `suggestion("rleu", {"relu", "tanh"})` gives ` Did you mean "relu"?`; nothing if none is close.
using detail::suggestion;

}  // namespace cornu::messages
