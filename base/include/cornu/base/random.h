#pragma once

#include <cstdint>

namespace cornu::base {

/// The distribution of a random draw. Every element has four bytes.
enum class Distribution : std::uint8_t {
  bits,              ///< int32, each bit fair.
  uniform,           ///< float32 in [0, 1), a multiple of 2^-24.
  normal,            ///< float32 with mean 0 and deviation 1.
  truncated_normal,  ///< `normal`, restricted to [-2, 2].
};

/// The Threefry-2x32 cipher with 20 rounds (Salmon et al., "Parallel random numbers: as easy as
/// 1, 2, 3", 2011). Each 64-bit number holds its first word in the low half.
std::uint64_t threefry(std::uint64_t key, std::uint64_t block);

}  // namespace cornu::base
