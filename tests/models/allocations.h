#pragma once

#include <cstdint>

namespace cornu::testing {

/// How many blocks of memory the process has asked the system for.
std::int64_t allocation_count();

}  // namespace cornu::testing
