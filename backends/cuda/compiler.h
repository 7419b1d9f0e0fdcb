#pragma once

#include <string>

namespace cornu::detail::gpu {

/// The cubin of `source` for an architecture, such as 90 for sm_90. It needs no GPU.
std::string compile(const std::string& source, int architecture);

}  // namespace cornu::detail::gpu
