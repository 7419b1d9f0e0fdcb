#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// Calls `body(T())` with the C++ type of `type`, which must be its own `compute_type`. A bool
/// counts as uint8.
template <typename Body>
auto with_number_type(Type type, const Body& body) {
  switch (type) {
    case Type::float32:
      return body(float{});
    case Type::float64:
      return body(double{});
    case Type::int32:
      return body(std::int32_t{});
    case Type::int64:
      return body(std::int64_t{});
    default:
      return body(std::uint8_t{});
  }
}

/// The type in which a scalar loop adds and multiplies `T`: reals gain precision, and integers wrap
/// around instead of overflowing.
template <typename T>
using Accumulator = std::conditional_t<std::floating_point<T>, double, std::uint64_t>;

}  // namespace cornu::kernels
