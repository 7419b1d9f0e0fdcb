#pragma once

#include <string>
#include <vector>

namespace cornu::detail {

/// The names of the registered activations.
std::vector<std::string> registered_activations();

}  // namespace cornu::detail
