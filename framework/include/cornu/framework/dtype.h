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
};

/// Keras's name for `dtype`, such as "float32" or "bool".
std::string to_string(DType dtype);

/// The dtype that Keras calls `name`. Throws `UnsupportedError` if cornu has none.
DType dtype_named(std::string_view name);

/// Bytes in one element.
std::size_t size_of(DType dtype);

/// Whether `dtype` is one of the four floating-point types.
constexpr bool is_floating(DType dtype) { return dtype <= DType::bfloat16; }

/// Whether `dtype` is int32, int64 or uint8.
constexpr bool is_integer(DType dtype) { return !is_floating(dtype) && dtype != DType::boolean; }

/// The dtype of arithmetic between the two, as in Keras: bool yields to integers, integers yield to
/// floats, and the narrower of one kind yields to the wider.
DType promote(DType a, DType b);

/// A C++ type that has a dtype. The 16-bit floats have none: read them through `to_vector<float>`.
template <typename T>
concept Element =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
    std::same_as<T, std::int64_t> || std::same_as<T, std::uint8_t> || std::same_as<T, bool>;

/// The dtype whose elements are `T`.
template <Element T>
inline constexpr DType dtype_of = std::same_as<T, float>          ? DType::float32
                                  : std::same_as<T, double>       ? DType::float64
                                  : std::same_as<T, std::int32_t> ? DType::int32
                                  : std::same_as<T, std::int64_t> ? DType::int64
                                  : std::same_as<T, std::uint8_t> ? DType::uint8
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
