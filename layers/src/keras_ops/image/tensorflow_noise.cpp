#include "keras_ops/image/tensorflow_noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "cornu/framework/error.h"

namespace cornu::detail {
namespace {

using PhiloxBlock = std::array<std::uint32_t, 4>;

/// Philox-4x32 with 10 rounds, of Salmon, Moraes, Dror and Shaw.
PhiloxBlock philox(PhiloxBlock counter, std::uint32_t key0, std::uint32_t key1) {
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {
        static_cast<std::uint32_t>(b >> 32) ^ counter[1] ^ key0, static_cast<std::uint32_t>(b),
        static_cast<std::uint32_t>(a >> 32) ^ counter[3] ^ key1, static_cast<std::uint32_t>(a)};
  }
  return counter;
}

/// The low 23 bits as a number in [0, 1).
double unit_of(std::uint32_t bits) { return (bits & 0x7FFFFFU) * 0x1p-23; }

}  // namespace

Tensor tensorflow_normal(const Shape& shape, std::int64_t seed) {
  // The numbers are made even while a file's shapes are only inferred.
  constexpr std::int64_t kMaxSize = 1 << 26;
  if (shape.size() > kMaxSize) {
    throw UnsupportedError("a fixed `seed` serves at most ", kMaxSize, " pixels, but the shape is ",
                           shape, ". Use smaller batches.");
  }
  // The seed is an int32, and is scrambled under a fixed key into the key and half of the counter.
  const auto word = static_cast<std::uint32_t>(seed);
  const PhiloxBlock mix = philox({word, word >> 31 != 0 ? ~0U : 0U, 0, 0}, 0x3EC8F720, 0x02461E29);
  std::vector<float> values;
  for (std::uint32_t block = 0; std::ssize(values) < shape.size(); ++block) {
    const PhiloxBlock bits = philox({block, 0, mix[2], mix[3]}, mix[0], mix[1]);
    for (const int pair : {0, 2}) {  // Box and Muller's transform.
      const double radius = std::sqrt(-2 * std::log(std::max(unit_of(bits[pair]), 1e-7)));
      const double angle = 2 * std::numbers::pi * unit_of(bits[pair + 1]);
      values.push_back(static_cast<float>(radius * std::sin(angle)));
      values.push_back(static_cast<float>(radius * std::cos(angle)));
    }
  }
  values.resize(shape.size());
  return Tensor::copy_of(values, shape);
}

}  // namespace cornu::detail
