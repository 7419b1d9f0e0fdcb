#pragma once

#include <cstddef>
#include <cstdint>

namespace cornu::base {

/// The element type behind an untyped pointer. A bool is one byte, 0 or 1.
enum class Type : std::uint8_t {
  float32,
  float64,
  float16,
  bfloat16,
  int32,
  int64,
  uint8,
  boolean,
  int8,
  int16,
  uint16,
  uint32,
  complex64
};

/// Bytes in one element.
constexpr std::size_t size_of(Type type) {
  constexpr std::size_t kSizes[] = {4, 8, 2, 2, 4, 8, 1, 1, 1, 2, 2, 4, 8};
  return kSizes[static_cast<int>(type)];
}

/// The type in which arithmetic on `type` is done. Kernels only move and cast the types for which
/// that is another one: their results are computed wider, and then rounded or wrapped around.
constexpr Type compute_type(Type type) {
  if (type == Type::float16 || type == Type::bfloat16) return Type::float32;
  if (type == Type::int8 || type == Type::int16 || type == Type::uint16) return Type::int32;
  return type == Type::uint32 ? Type::int64 : type;
}

}  // namespace cornu::base
