#include "attention/scores.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "attention/scores.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

// 2^x for x below 127, within 3 ulp, and exactly 0 from -127 down. That is all a softmax needs, and
// takes two thirds of the instructions of `exp`.
HWY_INLINE Vec fast_exp2(Vec x) {
  constexpr float kBiasedRounder = kRounder + 127;
  const Vec clamped = at_least(x, splat(-127));
  const Vec rounded = clamped + splat(kBiasedRounder);
  const Vec fraction = clamped - (rounded - splat(kBiasedRounder));
  return from_exponent(rounded) * polynomial(fraction, 1.0F, 0.693146978F, 0.240222421F,
                                             0.0555073374F, 0.00967151279F, 0.00132647273F);
}

void mask_band(const ScoreBlock& block, std::int64_t least, std::int64_t most) {
  for (std::int64_t query = 0; query < block.queries; query += kLanes) {
    const Vec columns = hn::Iota(Floats(), static_cast<float>(query));
    for (std::int64_t key = 0; key < block.keys; ++key) {
      float* const at = block.scores + key * kBlockStride + query;
      const auto inside = hn::And(hn::Ge(columns, splat(static_cast<float>(least + key))),
                                  hn::Le(columns, splat(static_cast<float>(most + key))));
      store(hn::IfThenElse(inside, load(at), splat(-kInfinity)), at);
    }
  }
}

HWY_INLINE auto load_flags(const std::uint8_t* from, std::int64_t count) {
  const hn::Rebind<std::uint8_t, Floats> bytes;
  std::uint8_t last[kLanes] = {};
  if (count < kLanes) {
    std::copy_n(from, count, last);
    from = last;
  }
  const auto flags = hn::PromoteTo(Ints(), hn::LoadU(bytes, from));
  return hn::RebindMask(Floats(), hn::Gt(flags, hn::Zero(Ints())));
}

void apply_mask(const ScoreBlock& block, const BlockMask& flags, float scale, float filler) {
  for (std::int64_t key = 0; key < block.keys; ++key) {
    const std::uint8_t* const row = flags.flags + key * flags.key_stride;
    if (!flags.by_query && *row != 0 && scale == 1) continue;
    for (std::int64_t query = 0; query < block.queries; query += kLanes) {
      float* const at = block.scores + key * kBlockStride + query;
      const auto set = flags.by_query ? load_flags(row + query, block.queries - query)
                                      : hn::FirstN(Floats(), *row != 0 ? kLanes : 0);
      store(hn::IfThenElse(set, load(at) * splat(scale), splat(filler)), at);
    }
  }
}

// Each query's maximum score. It may drop a NaN, which the sum of the powers restores.
HWY_INLINE Vec largest_of(const float* column, std::int64_t keys, Vec start) {
  constexpr int kChains = 4;
  Vec largest[kChains] = {start, start, start, start};
  std::int64_t key = 0;
  for (; key + kChains <= keys; key += kChains) {
    CORNU_UNROLL
    for (int i = 0; i < kChains; ++i) {
      largest[i] = hn::Max(largest[i], load(column + (key + i) * kBlockStride));
    }
  }
  for (; key < keys; ++key) largest[0] = hn::Max(largest[0], load(column + key * kBlockStride));
  return hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3]));
}

void softmax_forward(const ScoreBlock& block, OnlineSoftmax& softmax) {
  const std::int64_t keys = block.keys;
  for (std::int64_t query = 0; query < block.queries; query += kLanes) {
    float* const column = block.scores + query;
    const Vec before = load(softmax.largest + query);
    const Vec largest = largest_of(column, keys, before);
    const Vec rescale = fast_exp2(before - largest);
    Vec total = splat(0);
    for (std::int64_t key = 0; key < keys; ++key) {
      const Vec power = fast_exp2(load(column + key * kBlockStride) - largest);
      store(power, column + key * kBlockStride);
      total += power;
    }
    store(largest, softmax.largest + query);
    store(hn::MulAdd(load(softmax.total + query), rescale, total), softmax.total + query);
    store(rescale, softmax.rescale + query);
  }
}

void softmax_backward(const ScoreBlock& block, const float* logsumexp, const float* delta,
                      float* grads) {
  float* const scores = block.scores;
  const std::int64_t end = block.keys * kBlockStride;
  for (std::int64_t query = 0; query < block.queries; query += kLanes) {
    const Vec lse = load(logsumexp + query);
    const Vec shift = load(delta + query);
    for (std::int64_t at = query; at < end; at += kBlockStride) {
      const Vec weight = fast_exp2(load(scores + at) - lse);
      store(weight, scores + at);
      store(weight * (load(grads + at) - shift), grads + at);
    }
  }
}

template <bool kPadded>
void copy_rows(const RowCopy& given) {
  const RowCopy copy = given;  // The stores might alias `given`, for all the compiler knows.
  for (std::int64_t row = 0; row < copy.rows; ++row) {
    const float* const from = copy.from + row * copy.from_stride;
    float* const to = copy.to + row * copy.to_stride;
    const Vec factor = splat(copy.factors[row * copy.factor_stride]);
    for_each_vector(copy.columns, [&](std::int64_t j, auto lanes) CORNU_INLINE_LAMBDA {
      if constexpr (kPadded) {
        store(lanes.load(from + j) * factor, to + j);
      } else {
        lanes.store(lanes.load(from + j) * factor, to + j);
      }
    });
  }
}

}  // namespace

const ScoreFunctions* score_functions() {
  static constexpr ScoreFunctions kFunctions{mask_band,        apply_mask,      softmax_forward,
                                             softmax_backward, copy_rows<true>, copy_rows<false>};
  return &kFunctions;
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(score_functions);

const ScoreFunctions& current_score_functions() { return *HWY_DYNAMIC_DISPATCH(score_functions)(); }

}  // namespace cornu::kernels
#endif
