#pragma once

#include <cstdint>

namespace cornu::kernels {

/// The size of the largest cache that a core has to itself.
std::int64_t private_cache_bytes();

}  // namespace cornu::kernels
