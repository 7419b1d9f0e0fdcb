#pragma once

#include <string_view>

namespace cornu::detail {

/// `warn`, unless this process has already been given the same message through here.
void warn_once(std::string_view message);

/// Warns, once for each `name`, that `replacement` is the thing to use.
void warn_deprecated(std::string_view name, std::string_view replacement);

}  // namespace cornu::detail
