#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>

namespace cornu::testing {

/// A WAV file of 16 bits, whose first channel has a sine of half the full scale. Any other is
/// silent.
inline std::string wav_of_tone(double hertz, int rate, int frames, int channels = 1) {
  const auto little_endian = [](std::uint32_t value, int size) {
    std::string bytes;
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
    return bytes;
  };
  std::string samples;
  for (int i = 0; i < frames; ++i) {
    samples +=
        little_endian(std::lround(16384 * std::sin(2 * std::numbers::pi * hertz * i / rate)), 2);
    samples.append(2L * (channels - 1), '\0');
  }
  const std::string body = "WAVEfmt " + little_endian(16, 4) + little_endian(1, 2) +
                           little_endian(channels, 2) + little_endian(rate, 4) +
                           little_endian(2 * channels * rate, 4) + little_endian(2 * channels, 2) +
                           little_endian(16, 2) + "data" + little_endian(samples.size(), 4) +
                           samples;
  return "RIFF" + little_endian(body.size(), 4) + body;
}

}  // namespace cornu::testing
