#include <Eigen/Core>
#include <array>
#include <concepts>
#include <cstdint>
#include <limits>

#include "cornu/kernels/cast.h"
#include "elementwise/scalar_loop.h"

namespace cornu::kernels {
namespace {

template <typename T>
concept HalfWidth = std::same_as<T, Eigen::half> || std::same_as<T, Eigen::bfloat16>;

template <typename To>
struct Convert {
  template <typename From>
  To operator()(From x) const {
    if constexpr (std::same_as<From, To>) {
      return x;
    } else if constexpr (HalfWidth<From>) {
      return (*this)(static_cast<float>(x));
    } else if constexpr (HalfWidth<To>) {
      return To(static_cast<float>(x));
    } else if constexpr (std::same_as<To, bool>) {
      return x != 0;
    } else if constexpr (std::floating_point<From> && std::integral<To>) {
      using Limits = std::numeric_limits<To>;
      if (std::isnan(x)) return 0;
      if (x <= static_cast<From>(Limits::min())) return Limits::min();
      return x >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(x);
    } else {
      return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
    }
  }
};

template <typename... Types>
struct CastTable {
  using Row = std::array<Loop, sizeof...(Types)>;
  template <typename From>
  static constexpr Row kFrom = {scalar_loop<Convert<Types>, Types, From>...};
  static constexpr Row kRows[] = {kFrom<Types>...};
};

}  // namespace

Loop scalar_cast_loop_for(Type from, Type to) {
  using Table =
      CastTable<float, double, Eigen::half, Eigen::bfloat16, std::int32_t, std::int64_t,
                std::uint8_t, bool, std::int8_t, std::int16_t, std::uint16_t, std::uint32_t>;
  if (from == Type::complex64 || to == Type::complex64) return nullptr;
  return Table::kRows[static_cast<int>(from)][static_cast<int>(to)];
}

}  // namespace cornu::kernels
