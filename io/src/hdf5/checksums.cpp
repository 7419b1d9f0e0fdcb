#include "hdf5/checksums.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace cornu::io::hdf5 {
namespace {

// Fuzzers skip checksums: they cannot recompute them, while a forger can.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool kIgnoresChecksums = true;
#else
constexpr bool kIgnoresChecksums = false;
#endif

std::uint32_t lookup3(ByteSpan bytes) {
  std::uint32_t a = 0xdeadbeef + static_cast<std::uint32_t>(bytes.size());
  std::uint32_t b = a;
  std::uint32_t c = a;
  const auto mix = [](std::uint32_t& x, std::uint32_t y, std::uint32_t& z, int bits) {
    x = (x - z) ^ std::rotl(z, bits);
    z += y;
  };
  const auto finish = [](std::uint32_t& x, std::uint32_t y, int bits) {
    x = (x ^ y) - std::rotl(y, bits);
  };
  std::array<std::uint32_t, 3> words = {};
  for (; bytes.size() > sizeof words; bytes = bytes.subspan(sizeof words)) {
    std::memcpy(words.data(), bytes.data(), sizeof words);
    a += words[0];
    b += words[1];
    c += words[2];
    mix(a, b, c, 4);
    mix(b, c, a, 6);
    mix(c, a, b, 8);
    mix(a, b, c, 16);
    mix(b, c, a, 19);
    mix(c, a, b, 4);
  }
  if (bytes.empty()) return c;
  words = {};
  std::memcpy(words.data(), bytes.data(), bytes.size());
  a += words[0];
  b += words[1];
  c += words[2];
  finish(c, b, 14);
  finish(a, c, 11);
  finish(b, a, 25);
  finish(c, b, 16);
  finish(a, c, 4);
  finish(b, a, 14);
  finish(c, b, 24);
  return c;
}

// Over little-endian words. Swapping a word's bytes multiplies it by 256 modulo 65535, so the sums
// over big-endian words are these with their bytes swapped.
std::uint32_t fletcher32(ByteSpan bytes) {
  constexpr std::size_t kStep = std::size_t{1} << 20;  // The sums stay within 64 bits.
  const auto reduce = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xffff + 1; };
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), kStep);
    const std::byte* const data = bytes.data();
    for (std::size_t at = 0; at + 1 < size; at += 2) {
      std::uint16_t word = 0;
      std::memcpy(&word, data + at, sizeof word);
      sum_of_sums += sum += word;
    }
    if (size % 2 != 0) sum_of_sums += sum += std::to_integer<unsigned>(data[size - 1]);
    sum = reduce(sum);
    sum_of_sums = reduce(sum_of_sums);
    bytes = bytes.subspan(size);
  }
  return static_cast<std::uint32_t>(sum_of_sums << 16 | sum);
}

}  // namespace

void verify_lookup3(ByteSpan bytes, std::uint64_t stored) {
  require(kIgnoresChecksums || lookup3(bytes) == stored, "the checksum of a structure differs");
}

ByteSpan verify_fletcher32(ByteSpan chunk) {
  require(chunk.size() >= 4, "a chunk lacks its checksum");
  const ByteSpan values = chunk.first(chunk.size() - 4);
  const std::uint64_t stored = Cursor(chunk.last(4), {}).number(4);
  const std::uint32_t sums = fletcher32(values);
  const std::uint32_t swapped = (sums & 0x00ff00ff) << 8 | (sums >> 8 & 0x00ff00ff);
  // Before 1.6.3, libhdf5 did not swap them.
  require(kIgnoresChecksums || stored == swapped || stored == sums,
          "the checksum of a chunk differs");
  return values;
}

std::string digest_name(const std::string& attribute) { return "cornu_crc32_of_" + attribute; }

std::string digest_of(const std::vector<std::string>& strings) {
  uLong crc = 0;
  for (const std::string& text : strings) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(text.c_str()), text.size() + 1);
  }
  return std::to_string(crc);
}

}  // namespace cornu::io::hdf5
