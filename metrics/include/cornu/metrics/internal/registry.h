#pragma once

#include <string>
#include <vector>

namespace cornu::detail {

/// The names of the registered classes of losses, without those of their functions.
std::vector<std::string> registered_losses();

/// The same for metrics.
std::vector<std::string> registered_metrics();

}  // namespace cornu::detail
