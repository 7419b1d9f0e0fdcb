#include "cornu/framework/dtype.h"

#include <algorithm>

#include "cornu/base/type.h"
#include "cornu/framework/error.h"

namespace cornu {
namespace {

constexpr std::string_view kNames[] = {"float32", "float64", "float16", "bfloat16",
                                       "int32",   "int64",   "uint8",   "bool"};

/// Of two dtypes the one with the higher rank wins.
constexpr int kRanks[] = {5, 6, 4, 4, 2, 3, 1, 0};

}  // namespace

std::string to_string(DType dtype) { return std::string(kNames[static_cast<int>(dtype)]); }

DType dtype_named(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) {
    throw UnsupportedError("the dtype \"", name, "\" is not supported. Use float32, float64, ",
                           "float16, bfloat16, int32, int64, uint8 or bool.");
  }
  return static_cast<DType>(found - kNames);
}

std::size_t size_of(DType dtype) { return base::size_of(static_cast<base::Type>(dtype)); }

DType promote(DType a, DType b) {
  if (a == b) return a;
  const int difference = kRanks[static_cast<int>(a)] - kRanks[static_cast<int>(b)];
  if (difference == 0) return DType::float32;  // Neither 16-bit float holds the other.
  return difference > 0 ? a : b;
}

}  // namespace cornu
