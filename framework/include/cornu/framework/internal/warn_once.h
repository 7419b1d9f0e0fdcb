#pragma once

#include <string_view>

namespace cornu::detail {

/// Calls `warn`, but only once in a process for each distinct message.
void warn_once(std::string_view message);

}  // namespace cornu::detail
