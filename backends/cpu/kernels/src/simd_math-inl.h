// Float32 functions on Highway vectors, accurate to a few ulp over the whole range, with the C
// library's answers for NaN, infinities, zeros and overflow. Highway's own promise neither.
//
// Included once for each target, so the guard toggles.
#if defined(CORNU_KERNELS_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_KERNELS_SIMD_MATH_INL_H
#undef CORNU_KERNELS_SIMD_MATH_INL_H
#else
#define CORNU_KERNELS_SIMD_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE::simd {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Vec = hn::Vec<Floats>;

/// Floats in one vector.
inline constexpr std::int64_t kLanes = hn::MaxLanes(Floats());
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vec splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vec value, float* to) { hn::StoreU(value, Floats(), to); }

#if HWY_MEM_OPS_MIGHT_FAULT
// Partial loads and stores for targets without masks: take the lower half whole or not at all, and
// recurse on the rest.

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_by_halves(Tag tag, const float* from, std::int64_t count) {
  if constexpr (constexpr std::int64_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf == 0) {
    return count > 0 ? hn::LoadU(tag, from) : hn::Zero(tag);
  } else {
    const hn::Half<Tag> half;
    if (count < kHalf) return hn::Combine(tag, hn::Zero(half), load_by_halves(half, from, count));
    return hn::Combine(tag, load_by_halves(half, from + kHalf, count - kHalf),
                       hn::LoadU(half, from));
  }
}

template <typename Tag>
HWY_INLINE void store_by_halves(Tag tag, hn::Vec<Tag> value, float* to, std::int64_t count) {
  if constexpr (constexpr std::int64_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf == 0) {
    if (count > 0) hn::StoreU(value, tag, to);
  } else {
    const hn::Half<Tag> half;
    hn::Vec<hn::Half<Tag>> rest = hn::LowerHalf(half, value);
    if (count >= kHalf) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, value);
      to += kHalf;
      count -= kHalf;
    }
    store_by_halves(half, rest, to, count);
  }
}
#endif

/// Loads `count` <= kLanes floats, and zeros after them, touching no other memory.
HWY_INLINE Vec load_first(const float* from, std::int64_t count) {
  // AVX2's masked loads are fast everywhere; its masked stores are very slow on Zen 3.
#if HWY_MEM_OPS_MIGHT_FAULT && HWY_TARGET != HWY_AVX2
  return load_by_halves(Floats(), from, count);
#else
  return hn::MaskedLoad(hn::FirstN(Floats(), count), Floats(), from);
#endif
}

/// Stores the first `count` <= kLanes lanes, touching no other memory.
HWY_INLINE void store_first(Vec value, float* to, std::int64_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  store_by_halves(Floats(), value, to, count);
#else
  hn::BlendedStore(value, hn::FirstN(Floats(), count), Floats(), to);
#endif
}

/// The sum of the lanes.
HWY_INLINE float lane_sum(Vec x) { return hn::GetLane(hn::SumOfLanes(Floats(), x)); }

/// Applies a scalar function to each lane: for arguments too rare to deserve a vector form.
HWY_INLINE Vec each_lane(float (*function)(float), Vec x) {
  float lanes[kLanes];
  store(x, lanes);
  for (float& lane : lanes) lane = function(lane);
  return load(lanes);
}

/// min(x, limit), keeping a NaN in `x`. On x86 the instruction returns its second operand then.
HWY_INLINE Vec at_most(Vec x, Vec limit) {
#if HWY_TARGET <= HWY_SSSE3
  return hn::Min(limit, x);
#else
  return hn::IfThenElse(hn::Gt(x, limit), limit, x);
#endif
}

/// max(x, limit), keeping a NaN in `x`.
HWY_INLINE Vec at_least(Vec x, Vec limit) {
#if HWY_TARGET <= HWY_SSSE3
  return hn::Max(limit, x);
#else
  return hn::IfThenElse(hn::Lt(x, limit), limit, x);
#endif
}

/// The greater operand, or NaN if either is.
HWY_INLINE Vec maximum(Vec a, Vec b) { return hn::IfThenElse(hn::Eq(b, b), at_least(a, b), b); }

/// The lesser operand, or NaN if either is.
HWY_INLINE Vec minimum(Vec a, Vec b) { return hn::IfThenElse(hn::Eq(b, b), at_most(a, b), b); }

HWY_INLINE Vec relu(Vec x) { return at_least(x, splat(0)); }

/// Evaluates the polynomial with these coefficients, the constant one first.
template <typename... Higher>
HWY_INLINE Vec polynomial(Vec x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    (void)x;
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

// Adding 1.5 * 2^23 rounds a small float to an integer and leaves that in the low bits.
inline constexpr float kRounder = 12582912.0F;
// ln 2 in two parts, the first so short that its small multiples are exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

/// Splits exp(x) into 2^n * (1 + result), and gives n + kRounder in `rounded`.
HWY_INLINE Vec split_exp(Vec x, Vec& rounded) {
  rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
  const Vec n = rounded - splat(kRounder);
  const Vec r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  const Vec p =
      polynomial(r, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836659689F, 0.00138825062F);
  return hn::MulAdd(r * r, p, r);
}

/// 2^n, for n + 127 in the low bits.
template <typename Bits>
HWY_INLINE Vec from_exponent(Bits biased) {
  return hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Words(), biased)));
}

HWY_INLINE Vec exp(Vec x) {
  Vec rounded;
  const Vec fraction = split_exp(at_most(at_least(x, splat(-104)), splat(89)), rounded);
#if HWY_TARGET <= HWY_AVX3
  return Vec{
      _mm512_maskz_scalef_ps(0xFFFF, (fraction + splat(1)).raw, (rounded - splat(kRounder)).raw)};
#else
  // Two factors, since 2^n itself may overflow or underflow where the result does not.
  const auto twice_biased = hn::BitCast(Words(), rounded) + hn::Set(Words(), 254);
  const auto half = hn::ShiftRight<1>(twice_biased);
  return (fraction + splat(1)) * from_exponent(half) * from_exponent(twice_biased - half);
#endif
}

HWY_INLINE Vec expm1(Vec x) {
  Vec rounded;
  const Vec fraction = split_exp(at_most(at_least(x, splat(-18)), splat(89)), rounded);
  const Vec half_scale = from_exponent(hn::BitCast(Words(), rounded) + hn::Set(Words(), 126));
  const Vec half = hn::MulAdd(half_scale, fraction, half_scale - splat(0.5F));
  return hn::IfThenElse(hn::Eq(rounded, splat(kRounder)), hn::CopySign(fraction, x), half + half);
}

HWY_INLINE Vec tanh(Vec x) {
  // tanh(10) rounds to 1.
  const Vec magnitude = at_most(hn::Abs(x), splat(10));
  Vec rounded;
  const Vec fraction = split_exp(magnitude + magnitude, rounded);
  const Vec scale = from_exponent(hn::BitCast(Words(), rounded) + hn::Set(Words(), 127));
  const Vec em1 = hn::MulAdd(scale, fraction, scale - splat(1));
  return hn::CopySignToAbs(em1 / (em1 + splat(2)), x);
}

HWY_INLINE Vec sigmoid(Vec x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }

HWY_INLINE Vec log(Vec x) {
  const auto denormal = hn::Lt(x, splat(std::numeric_limits<float>::min()));
  const auto bits = hn::BitCast(Words(), hn::IfThenElse(denormal, x * splat(0x1p23F), x));
  // x = 2^n * (1 + f), with 1 + f in [2/3, 4/3).
  const auto exponent = (bits - hn::Set(Words(), 0x3F2AAAAB)) & hn::Set(Words(), 0xFF800000);
  const Vec f = hn::BitCast(Floats(), bits - exponent) - splat(1);
  const Vec n = hn::ConvertTo(Floats(), hn::ShiftRight<23>(hn::BitCast(Ints(), exponent))) -
                hn::IfThenElseZero(denormal, splat(23));
  const Vec p = polynomial(f, -0.499999374F, 0.333331972F, -0.250078201F, 0.200111687F,
                           -0.164159477F, 0.139958188F, -0.153886139F, 0.140263036F);
  const Vec finite = hn::MulAdd(n, splat(std::numbers::ln2_v<float>), hn::MulAdd(f * f, p, f));
  const Vec not_positive =
      hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), hn::NaN(Floats()));
  return hn::IfThenElse(hn::Gt(x, splat(0)), hn::IfThenElse(hn::Eq(x, splat(kInfinity)), x, finite),
                        not_positive);
}

HWY_INLINE Vec log1p(Vec x) {
  const Vec sum = x + splat(1);
  // What the addition rounded away, times the logarithm's slope; NaN where the result is infinite.
  const Vec lost = (x - (sum - splat(1))) / sum;
  const Vec result = log(sum) + hn::IfThenElseZero(hn::Eq(lost, lost), lost);
  return hn::IfThenElse(hn::Eq(sum, splat(1)), x, result);
}

/// log(1 + exp(x)), which never overflows.
HWY_INLINE Vec softplus(Vec x) { return relu(x) + log1p(exp(hn::Neg(hn::Abs(x)))); }

/// erfc(x) * exp(x^2), for x in [0, 10.1]; beyond that it only stays small.
HWY_INLINE Vec scaled_erfc(Vec x) {
  const Vec t = splat(1) / hn::MulAdd(x, splat(0.4F), splat(1));
  return t * polynomial(t - splat(0.5F), 0.42161271F, 0.643721223F, 0.726269484F, 0.548028886F,
                        0.181201667F, -0.107956365F, -0.118348032F, 0.0245285183F, 0.0414353162F);
}

HWY_INLINE Vec erf(Vec x) {
  const Vec square = x * x;
  const Vec small = x * polynomial(square, 1.12837911F, -0.376125515F, 0.112824559F, -0.0267914832F,
                                   0.00503220595F, -0.000620336796F);
  const Vec large = hn::NegMulAdd(exp(hn::Neg(square)), scaled_erfc(hn::Abs(x)), splat(1));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.875F)), small, hn::CopySignToAbs(large, x));
}

/// The standard normal distribution function, given `bell` = exp(-x^2 / 2). Rounding that square
/// costs up to x^2 / 2 ulp in the lower tail.
HWY_INLINE Vec normal_cdf(Vec x, Vec bell) {
  const Vec distance = hn::Abs(x) * splat(std::numbers::sqrt2_v<float> / 2);
  const Vec tail = splat(0.5F) * bell * scaled_erfc(distance);
  return hn::IfThenElse(hn::Lt(x, splat(0)), tail, splat(1) - tail);
}

/// The exact GELU, x times the normal distribution function.
HWY_INLINE Vec gelu(Vec x) { return x * normal_cdf(x, exp(splat(-0.5F) * x * x)); }

/// The derivative of `gelu`.
HWY_INLINE Vec gelu_grad(Vec x) {
  constexpr float kDensityAtZero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const Vec bell = exp(splat(-0.5F) * x * x);
  return hn::MulAdd(x * splat(kDensityAtZero), bell, normal_cdf(x, bell));
}

// Up to here the multiples of the leading parts of pi / 2 below are exact.
inline constexpr float kLargestReducibleAngle = 4096;

/// sin(x + quarter_turns * pi / 2), for |x| <= kLargestReducibleAngle.
HWY_INLINE Vec shifted_sin(Vec x, std::uint32_t quarter_turns) {
  const Vec rounded = hn::MulAdd(x, splat(2 * std::numbers::inv_pi_v<float>), splat(kRounder));
  const Vec n = rounded - splat(kRounder);
  Vec r = hn::NegMulAdd(n, splat(1.5703125F), x);
  r = hn::NegMulAdd(n, splat(4.8351287841796875e-4F), r);
  r = hn::NegMulAdd(n, splat(3.1385570764541626e-7F), r);
  r = hn::NegMulAdd(n, splat(6.0771006282767104e-11F), r);
  const Vec z = r * r;
  const Vec sine = r * polynomial(z, 1.0F, -1.6666654611e-1F, 8.3321608736e-3F, -1.9515295891e-4F);
  const Vec cosine =
      polynomial(z, 1.0F, -0.5F, 4.166664568298827e-2F, -1.388731625493765e-3F, 2.443315711e-5F);
  const auto quadrant = hn::BitCast(Words(), rounded) + hn::Set(Words(), quarter_turns);
  const auto odd = hn::RebindMask(Floats(), hn::TestBit(quadrant, hn::Set(Words(), 1)));
  const Vec sign = hn::BitCast(Floats(), hn::ShiftLeft<31>(hn::ShiftRight<1>(quadrant)));
  return hn::Xor(hn::IfThenElse(odd, cosine, sine), sign);
}

/// Falls back to the scalar `exact` in the lanes whose angle is too large for the range reduction.
/// The other lanes keep their bits.
HWY_INLINE Vec fix_large_angles(Vec x, Vec result, float (*exact)(float)) {
  const auto large = hn::Gt(hn::Abs(x), splat(kLargestReducibleAngle));
  if (HWY_LIKELY(hn::AllFalse(Floats(), large))) return result;
  return hn::IfThenElse(large, each_lane(exact, x), result);
}

HWY_INLINE Vec sin(Vec x) { return fix_large_angles(x, shifted_sin(x, 0), ::sinf); }
HWY_INLINE Vec cos(Vec x) { return fix_large_angles(x, shifted_sin(x, 1), ::cosf); }

}  // namespace cornu::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
