#pragma once

#include <cstdint>

// Grain sizes for `parts_for` and `parallel_for`.

namespace cornu::kernels {

/// The least work worth handing to another thread, in float32 additions: about two microseconds.
inline constexpr std::int64_t kAdditionsPerPart = 32768;

/// The least memory worth copying on another thread: a few microseconds' worth.
inline constexpr std::int64_t kBytesPerPart = std::int64_t{1} << 17;

/// The least number of steps of a scalar loop worth running on another thread.
inline constexpr std::int64_t kScalarStepsPerPart = 8192;

}  // namespace cornu::kernels
