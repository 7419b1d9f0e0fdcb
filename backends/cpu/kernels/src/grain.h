#pragma once

#include <cstdint>

namespace cornu::kernels {

/// The least work worth handing to another thread, in float32 additions: about two microseconds.
inline constexpr std::int64_t kAdditionsPerPart = 32768;

}  // namespace cornu::kernels
