#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace cornu {

/// The type of a tensor's elements. float32 is the tuned one.
enum class DType : std::uint8_t {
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
  complex64,  ///< A pair of float32: the real part, then the imaginary one.
};

/// Keras's name for `dtype`, such as "float32" or "bool".
std::string to_string(DType dtype);

/// The dtype that Keras calls `name`. Throws `UnsupportedError` if cornu has none.
DType dtype_named(std::string_view name);

/// Bytes in one element.
std::size_t size_of(DType dtype);

/// Whether `dtype` is one of the four floating-point types.
constexpr bool is_floating(DType dtype) { return dtype <= DType::bfloat16; }

/// Whether `dtype` is complex64.
constexpr bool is_complex(DType dtype) { return dtype == DType::complex64; }

/// Whether `dtype` is a signed or an unsigned integer.
constexpr bool is_integer(DType dtype) {
  return !is_floating(dtype) && !is_complex(dtype) && dtype != DType::boolean;
}

/// Whether `dtype` is uint8, uint16 or uint32.
constexpr bool is_unsigned(DType dtype) {
  return dtype == DType::uint8 || dtype == DType::uint16 || dtype == DType::uint32;
}

/// The dtype of arithmetic between the two, as in Keras: bool yields to integers, integers yield to
/// floats, floats to complex64, and the narrower of one kind yields to the wider. A signed and an
/// unsigned integer give a signed one that holds both, but of 64 bits only if either has as many.
DType promote(DType a, DType b);

/// A C++ type that has a dtype. The 16-bit floats have none: read them through `to_vector<float>`.
template <typename T>
concept Element =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
    std::same_as<T, std::int64_t> || std::same_as<T, std::uint8_t> || std::same_as<T, bool> ||
    std::same_as<T, std::int8_t> || std::same_as<T, std::int16_t> ||
    std::same_as<T, std::uint16_t> || std::same_as<T, std::uint32_t>;

/// The dtype whose elements are `T`.
template <Element T>
inline constexpr DType dtype_of = std::same_as<T, float>           ? DType::float32
                                  : std::same_as<T, double>        ? DType::float64
                                  : std::same_as<T, std::int32_t>  ? DType::int32
                                  : std::same_as<T, std::int64_t>  ? DType::int64
                                  : std::same_as<T, std::uint8_t>  ? DType::uint8
                                  : std::same_as<T, std::int8_t>   ? DType::int8
                                  : std::same_as<T, std::int16_t>  ? DType::int16
                                  : std::same_as<T, std::uint16_t> ? DType::uint16
                                  : std::same_as<T, std::uint32_t> ? DType::uint32
                                                                   : DType::boolean;

/// A C++ number. Beside a tensor it takes that tensor's dtype, unless it is of a higher kind.
class Scalar {
 public:
  /// Keeps `value` exactly.
  template <typename T>
    requires std::is_arithmetic_v<T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)) {
    if constexpr (std::integral<T>) {
      whole_ = static_cast<std::int64_t>(value);
      dtype_ = std::same_as<T, bool> ? DType::boolean : DType::int32;
    }
  }

  /// The dtype that it has on its own: float32, int32 or bool.
  constexpr DType dtype() const { return dtype_; }
  /// The value as a real number.
  constexpr double real() const { return real_; }
  /// The exact value of an integer or bool; 0 for a real number.
  constexpr std::int64_t whole() const { return whole_; }
  /// Whether the kind and value are the same.
  bool operator==(const Scalar&) const = default;

 private:
  double real_;
  std::int64_t whole_ = 0;
  DType dtype_ = DType::float32;
};

}  // namespace cornu
