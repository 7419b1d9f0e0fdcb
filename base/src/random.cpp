#include "cornu/base/random.h"

#include <bit>

namespace cornu::base {

std::uint64_t threefry(std::uint64_t key, std::uint64_t block) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const auto k0 = static_cast<std::uint32_t>(key);
  const auto k1 = static_cast<std::uint32_t>(key >> 32);
  const std::uint32_t keys[] = {k0, k1, 0x1BD11BDA ^ k0 ^ k1};
  std::uint32_t first = static_cast<std::uint32_t>(block) + k0;
  std::uint32_t second = static_cast<std::uint32_t>(block >> 32) + k1;
  for (std::uint32_t injection = 1; injection <= 5; ++injection) {
    for (const int rotation : kRotations[(injection - 1) % 2]) {
      first += second;
      second = std::rotl(second, rotation) ^ first;
    }
    first += keys[injection % 3];
    second += keys[(injection + 1) % 3] + injection;
  }
  return std::uint64_t{second} << 32 | first;
}

}  // namespace cornu::base
