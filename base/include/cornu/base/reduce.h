#pragma once

#include <cstdint>

namespace cornu::base {

/// An array seen as three axes, of which the middle one is worked along.
struct Lines {
  std::int64_t outer = 1;
  std::int64_t count = 1;
  std::int64_t inner = 1;
};

/// How elements combine. `max` and `min` keep a NaN, and `mean` is for real numbers.
enum class ReduceOp : std::uint8_t { sum, product, max, min, mean };

/// How many updates a float32 entry takes one by one. More are added up in float64.
inline constexpr std::int64_t kMaxFloat32Updates = 256;

}  // namespace cornu::base
