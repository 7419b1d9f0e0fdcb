// Nothing here may use a fused multiply-add, which only some targets have: the build turns off
// contraction for this folder.
#include "cornu/kernels/random.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <utility>

#include "cornu/kernels/base.h"
#include "grain.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elementwise/random.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "elementwise/inverse_erf-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;
using Word = hn::Vec<Words>;

// Positions come in groups of 128: the first words of 64 successive cipher blocks, then their
// second words. No vector width needs a shuffle for that.
constexpr std::int64_t kGroupBlocks = 64;
constexpr std::int64_t kGroup = 2 * kGroupBlocks;
// A round is one chain of dependent instructions; four chains side by side fill the pipelines.
constexpr int kChains = 4;

struct Blocks {
  Word first[kChains];
  Word second[kChains];

  template <int... kRotations>
  HWY_INLINE void mix() {
    (round<kRotations>(), ...);
  }

  template <int kRotation>
  HWY_INLINE void round() {
#pragma GCC unroll 4
    for (int i = 0; i < kChains; ++i) {
      first[i] = first[i] + second[i];
      second[i] = hn::RotateRight<32 - kRotation>(second[i]) ^ first[i];
    }
  }

  HWY_INLINE void inject(std::uint32_t first_key, std::uint32_t second_key) {
#pragma GCC unroll 4
    for (int i = 0; i < kChains; ++i) {
      first[i] = first[i] + hn::Set(Words(), first_key);
      second[i] = second[i] + hn::Set(Words(), second_key);
    }
  }

  HWY_INLINE void encrypt(std::uint64_t key) {
    const auto k0 = static_cast<std::uint32_t>(key);
    const auto k1 = static_cast<std::uint32_t>(key >> 32);
    const std::uint32_t k2 = 0x1BD11BDA ^ k0 ^ k1;
    inject(k0, k1);
    mix<13, 15, 26, 6>();
    inject(k1, k2 + 1);
    mix<17, 29, 16, 24>();
    inject(k2, k0 + 2);
    mix<13, 15, 26, 6>();
    inject(k0, k1 + 3);
    mix<17, 29, 16, 24>();
    inject(k1, k2 + 4);
    mix<13, 15, 26, 6>();
    inject(k2, k0 + 5);
  }
};

HWY_INLINE Vec to_uniform(Word bits) {
  return hn::ConvertTo(Floats(), hn::BitCast(Ints(), hn::ShiftRight<8>(bits))) * splat(0x1p-24F);
}

/// Turns a group of uniform values into normal ones from the central `probability` mass.
void make_normal(float* group, float probability, float limit) {
  for (std::int64_t i = 0; i < kGroup; i += kLanes) {
    const Vec centred = (load(group + i) * splat(2) - splat(1)) + splat(0x1p-24F);
    const Vec z = inverse_erf(centred * splat(probability)) * splat(std::numbers::sqrt2_v<float>);
    store(hn::Clamp(z, splat(-limit), splat(limit)), group + i);
  }
}

void draw_group(Distribution distribution, std::uint64_t key, std::uint64_t group, float* out) {
  const std::uint64_t base = group * kGroupBlocks;
  for (std::int64_t at = 0; at < kGroupBlocks; at += kChains * kLanes) {
    Blocks blocks;
#pragma GCC unroll 4
    for (int i = 0; i < kChains; ++i) {
      const auto low = static_cast<std::uint32_t>(base + at + i * kLanes);
      blocks.first[i] = hn::Iota(Words(), 0) + hn::Set(Words(), low);
      blocks.second[i] = hn::Set(Words(), static_cast<std::uint32_t>(base >> 32));
    }
    blocks.encrypt(key);
    const bool raw = distribution == Distribution::bits;
#pragma GCC unroll 4
    for (int i = 0; i < kChains; ++i) {
      float* to = out + at + i * kLanes;
      store(raw ? hn::BitCast(Floats(), blocks.first[i]) : to_uniform(blocks.first[i]), to);
      store(raw ? hn::BitCast(Floats(), blocks.second[i]) : to_uniform(blocks.second[i]),
            to + kGroupBlocks);
    }
  }
  constexpr float kWithinTwoDeviations = 0.954499736F;
  if (distribution == Distribution::normal) make_normal(out, 1, kInfinity);
  if (distribution == Distribution::truncated_normal) make_normal(out, kWithinTwoDeviations, 2);
}

}  // namespace

void draw_positions(Distribution distribution, RandomStream stream, std::uint64_t first,
                    std::int64_t count, void* out) {
  const std::uint64_t key = threefry(stream.key, stream.counter);
  auto* next = static_cast<float*>(out);
  while (count > 0) {
    const auto skipped = static_cast<std::int64_t>(first % kGroup);
    const std::int64_t taken = std::min(kGroup - skipped, count);
    if (taken == kGroup) {
      draw_group(distribution, key, first / kGroup, next);
    } else {
      float whole[kGroup];
      draw_group(distribution, key, first / kGroup, whole);
      std::memcpy(next, whole + skipped, taken * sizeof(float));
    }
    first += taken;
    next += taken;
    count -= taken;
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(draw_positions);

void draw_serially(Distribution distribution, RandomStream stream, std::uint64_t first,
                   std::int64_t count, void* out) {
  HWY_DYNAMIC_DISPATCH(draw_positions)(distribution, stream, first, count, out);
}

void draw(Distribution distribution, RandomStream stream, std::uint64_t first, std::int64_t count,
          void* out) {
  const std::int64_t grain = kAdditionsPerPart / cost_of(distribution);
  parallel_for(count, grain, [=](std::int64_t begin, std::int64_t end) {
    draw_serially(distribution, stream, first + begin, end - begin,
                  static_cast<float*>(out) + begin);
  });
}

void draw_permutation(RandomStream stream, std::int64_t count, std::int64_t* out) {
  // Fisher and Yates's shuffle, inside out. With 64 bits a choice, its bias is below count / 2^64.
  constexpr std::int64_t kChunk = 256;
  std::uint32_t words[2 * kChunk];
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t at = 2 * (i % kChunk);
    if (at == 0) draw_serially(Distribution::bits, stream, 2 * i, 2 * kChunk, words);
    std::uint64_t choice = 0;
    hwy::Mul128(words[at] | std::uint64_t{words[at + 1]} << 32, i + 1, &choice);
    out[i] = i;
    std::swap(out[i], out[choice]);
  }
}

}  // namespace cornu::kernels
#endif
