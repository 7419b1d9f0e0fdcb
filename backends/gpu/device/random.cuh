// The CPU's Threefry random stream, one position at a time. The bits are the same as long as the
// compiler emits no fused multiply-add.

namespace cornu::random {

struct Block {
  uint32 first;
  uint32 second;

  void round(int rotation) {
    first += second;
    second = (second << rotation | second >> (32 - rotation)) ^ first;
  }

  void mix(int a, int b, int c, int d, uint32 first_key, uint32 second_key) {
    round(a);
    round(b);
    round(c);
    round(d);
    first += first_key;
    second += second_key;
  }
};

inline Block threefry(uint32 k0, uint32 k1, uint64 number) {
  const uint32 k2 = 0x1BD11BDA ^ k0 ^ k1;
  Block block = {uint32(number) + k0, uint32(number >> 32) + k1};
  block.mix(13, 15, 26, 6, k1, k2 + 1);
  block.mix(17, 29, 16, 24, k2, k0 + 2);
  block.mix(13, 15, 26, 6, k0, k1 + 3);
  block.mix(17, 29, 16, 24, k1, k2 + 4);
  block.mix(13, 15, 26, 6, k2, k0 + 5);
  return block;
}

/// A group of 128 positions holds the first words of 64 blocks, then their second words.
inline uint32 bits(uint64 key, uint64 counter, uint64 position) {
  const Block draw = threefry(uint32(key), uint32(key >> 32), counter);
  const Block block = threefry(draw.first, draw.second, position / 128 * 64 + position % 64);
  return position % 128 < 64 ? block.first : block.second;
}

inline float uniform(uint64 key, uint64 counter, uint64 position) {
  return float(bits(key, counter, position) >> 8) * 0x1p-24F;
}

inline float polynomial(float, float constant) { return constant; }

template <typename... Higher>
float polynomial(float x, float constant, Higher... higher) {
  return polynomial(x, higher...) * x + constant;
}

inline float logarithm(float x) {
  const uint32 exponent = (bits_of(x) - 0x3F3504F3) & 0xFF800000;
  const float mantissa = from_bits(bits_of(x) - exponent);
  const float s = (mantissa - 1) / (mantissa + 1);
  return float(int32(exponent) >> 23) * 0.693147181F +
         s * polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
}

/// Maps a uniform value to a normal one within the central `probability`, by the inverse error
/// function.
inline float normal_quantile(float uniform, float probability) {
  const float x = ((uniform * 2 - 1) + 0x1p-24F) * probability;
  const float w = -logarithm((1 - x) * (1 + x));
  const float p = w < 5 ? polynomial(w - 2.5F, 1.50140941F, 0.246640727F, -0.00417768164F,
                                     -0.00125372503F, 0.00021858087F, -4.39150654e-06F,
                                     -3.5233877e-06F, 3.43273939e-07F, 2.81022636e-08F)
                        : polynomial(scalar::sqrt(w) - 3, 2.83297682F, 1.00167406F, 0.00943887047F,
                                     -0.0076224613F, 0.00573950773F, -0.00367342844F,
                                     0.00134934322F, 0.000100950558F, -0.000200214257F);
  return p * x * 1.41421356F;
}

inline float normal(uint64 key, uint64 counter, uint64 position) {
  return normal_quantile(uniform(key, counter, position), 1);
}

inline float truncated_normal(uint64 key, uint64 counter, uint64 position) {
  return scalar::clip(normal_quantile(uniform(key, counter, position), 0.954499736F), -2.0F, 2.0F);
}

}  // namespace cornu::random
