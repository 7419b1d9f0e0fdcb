#pragma once

#include <string_view>

namespace cornu::detail {

/// `warn`, unless this process has already been given the same message through here.
void warn_once(std::string_view message);

}  // namespace cornu::detail
