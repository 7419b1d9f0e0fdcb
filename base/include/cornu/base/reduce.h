#pragma once

#include <cstdint>

namespace cornu::base {

/// An array viewed as (outer, count, inner), to be reduced or scanned along the middle axis.
struct Lines {
  std::int64_t outer = 1;
  std::int64_t count = 1;
  std::int64_t inner = 1;
};

/// How elements combine. `max` and `min` keep a NaN, and `mean` is for real numbers.
enum class ReduceOp : std::uint8_t { sum, product, max, min, mean };

/// The most updates that a scatter adds to one entry in float32. More are summed in float64.
inline constexpr std::int64_t kMaxFloat32Updates = 256;

}  // namespace cornu::base
