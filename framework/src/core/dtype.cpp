#include "cornu/framework/dtype.h"

#include <algorithm>
#include <utility>

#include "core/dtypes.h"
#include "cornu/base/type.h"
#include "cornu/framework/error.h"

namespace cornu {
namespace {

using detail::kind_rank;

constexpr std::string_view kNames[] = {"float32", "float64", "float16",  "bfloat16", "int32",
                                       "int64",   "uint8",   "bool",     "int8",     "int16",
                                       "uint16",  "uint32",  "complex64"};

}  // namespace

std::string to_string(DType dtype) { return std::string(kNames[static_cast<int>(dtype)]); }

DType dtype_named(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) {
    throw UnsupportedError("the dtype \"", name, "\" is not supported. Use float32, float64, ",
                           "float16, bfloat16, int8, int16, int32, int64, uint8, uint16, uint32, ",
                           "complex64 or bool.");
  }
  return static_cast<DType>(found - kNames);
}

std::size_t size_of(DType dtype) { return base::size_of(static_cast<base::Type>(dtype)); }

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (kind_rank(a) != kind_rank(b)) return kind_rank(a) > kind_rank(b) ? a : b;
  if (is_unsigned(a) != is_unsigned(b)) {
    const auto [with_sign, without] = is_unsigned(a) ? std::pair(b, a) : std::pair(a, b);
    if (size_of(with_sign) > size_of(without)) return with_sign;
    return without == DType::uint8 ? DType::int16 : DType::int32;
  }
  if (size_of(a) == size_of(b)) return DType::float32;  // Neither 16-bit float holds the other.
  return size_of(a) > size_of(b) ? a : b;
}

}  // namespace cornu
