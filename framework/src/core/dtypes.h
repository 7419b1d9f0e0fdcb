#pragma once

#include <cstdint>

#include "cornu/framework/dtype.h"

namespace cornu::detail {

/// Orders the kinds: bools, integers, floats, complex numbers. In arithmetic the higher one wins.
constexpr int kind_rank(DType dtype) {
  return is_complex(dtype) ? 3 : is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0;
}

/// Whether `dtype` is a 16-bit float.
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

/// The largest value of an integer dtype.
inline std::int64_t highest_integer(DType dtype) {
  const std::size_t digits = 8 * size_of(dtype) - (is_unsigned(dtype) ? 0 : 1);
  return static_cast<std::int64_t>((std::uint64_t{1} << digits) - 1);
}

/// The smallest value of an integer dtype.
inline std::int64_t lowest_integer(DType dtype) {
  return is_unsigned(dtype) ? 0 : -highest_integer(dtype) - 1;
}

}  // namespace cornu::detail
