#pragma once

#include <string>
#include <vector>

namespace cornu::detail {

/// The names of the registered classes of optimizers.
std::vector<std::string> registered_optimizers();

/// The same for schedules of the learning rate.
std::vector<std::string> registered_schedules();

}  // namespace cornu::detail
