// The float32 vector form of each elementwise function that simd_math-inl.h does not have.
// Included once for each target, so the guard toggles.
#if defined(CORNU_KERNELS_VECTOR_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_KERNELS_VECTOR_FUNCTIONS_INL_H
#undef CORNU_KERNELS_VECTOR_FUNCTIONS_INL_H
#else
#define CORNU_KERNELS_VECTOR_FUNCTIONS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <cstddef>
#include <numbers>

#include "elementwise/inverse_erf-inl.h"
#include "elementwise/vector_loop-inl.h"
#include "simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE::simd {

using Bools = hn::Vec<Bytes>;
HWY_INLINE Bools logical_not(Bools x) { return hn::Xor(x, hn::Set(Bytes(), 1)); }
HWY_INLINE Bools logical_and(Bools a, Bools b) { return hn::And(a, b); }
HWY_INLINE Bools logical_or(Bools a, Bools b) { return hn::Or(a, b); }

HWY_INLINE Mask equal(Vec a, Vec b) { return hn::Eq(a, b); }
HWY_INLINE Mask not_equal(Vec a, Vec b) { return hn::Not(hn::Eq(a, b)); }
HWY_INLINE Mask less(Vec a, Vec b) { return hn::Lt(a, b); }
HWY_INLINE Mask less_equal(Vec a, Vec b) { return hn::Le(a, b); }
HWY_INLINE Mask greater(Vec a, Vec b) { return hn::Gt(a, b); }
HWY_INLINE Mask greater_equal(Vec a, Vec b) { return hn::Ge(a, b); }
HWY_INLINE Mask isnan(Vec x) { return not_equal(x, x); }
HWY_INLINE Mask isinf(Vec x) { return equal(hn::Abs(x), splat(kInfinity)); }
HWY_INLINE Mask isfinite(Vec x) { return less(hn::Abs(x), splat(kInfinity)); }
HWY_INLINE Vec where(Mask condition, Vec a, Vec b) { return hn::IfThenElse(condition, a, b); }

HWY_INLINE Vec add(Vec a, Vec b) { return a + b; }
HWY_INLINE Vec subtract(Vec a, Vec b) { return a - b; }
HWY_INLINE Vec multiply(Vec a, Vec b) { return a * b; }
HWY_INLINE Vec divide(Vec a, Vec b) { return a / b; }
HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec c) { return a * b + c; }
HWY_INLINE Vec if_positive(Vec gate, Vec x) { return hn::IfThenElseZero(gate > splat(0), x); }

HWY_INLINE Vec clip(Vec x, Vec low, Vec high) { return minimum(maximum(x, low), high); }
HWY_INLINE Vec relu6(Vec x) { return at_most(relu(x), splat(6)); }
HWY_INLINE Vec negative(Vec x) { return hn::Neg(x); }
HWY_INLINE Vec abs(Vec x) { return hn::Abs(x); }
HWY_INLINE Vec sign(Vec x) { return where(abs(x) > splat(0), hn::CopySignToAbs(splat(1), x), x); }
HWY_INLINE Vec square(Vec x) { return x * x; }
HWY_INLINE Vec reciprocal(Vec x) { return splat(1) / x; }
HWY_INLINE Vec sqrt(Vec x) { return hn::Sqrt(x); }
HWY_INLINE Vec rsqrt(Vec x) { return splat(1) / sqrt(x); }
HWY_INLINE Vec silu(Vec x) { return x / (splat(1) + exp(negative(x))); }

HWY_INLINE Vec floor(Vec x) { return hn::Floor(x); }
HWY_INLINE Vec ceil(Vec x) { return hn::Ceil(x); }
HWY_INLINE Vec trunc(Vec x) { return hn::Trunc(x); }
HWY_INLINE Vec round(Vec x) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  return each_lane(::nearbyintf, x);  // Highway adds a half here, which rounds twice.
#else
  return hn::Round(x);
#endif
}

/// The exact remainder that has the dividend's sign, as `fmod` gives it.
HWY_INLINE Vec truncated_mod(Vec a, Vec b) {
  const Vec quotient = trunc(abs(a / b));
  // Fused, this is exact for a quotient that is right, or that was rounded up by one.
  const Vec rest = hn::NegMulAdd(quotient, abs(b), abs(a));
  if (HWY_NATIVE_FMA && hn::AllTrue(Floats(), hn::And(quotient < splat(0x1p23F), isfinite(b)))) {
    return hn::CopySign(rest + hn::IfThenElseZero(rest < splat(0), abs(b)), a);
  }
  float dividends[kLanes];
  float divisors[kLanes];
  store(a, dividends);
  store(b, divisors);
  for (std::size_t i = 0; i < kLanes; ++i) dividends[i] = std::fmod(dividends[i], divisors[i]);
  return load(dividends);
}

/// Where a remainder is not zero, and its sign differs from the divisor's.
HWY_INLINE Mask signs_differ(Vec rest, Vec divisor) {
  return hn::And(not_equal(rest, splat(0)), hn::Xor(rest < splat(0), divisor < splat(0)));
}

HWY_INLINE Vec mod(Vec a, Vec b) {
  const Vec rest = truncated_mod(a, b);
  return where(signs_differ(rest, b), rest + b, rest);
}

HWY_INLINE Vec floor_divide(Vec a, Vec b) {
  const Vec rest = truncated_mod(a, b);
  const Vec whole = round((a - rest) / b) - hn::IfThenElseZero(signs_differ(rest, b), splat(1));
  return where(equal(b, splat(0)), a / b, whole);
}

HWY_INLINE Mask has_sign_bit(Vec x) { return hn::CopySignToAbs(splat(1), x) < splat(0); }

HWY_INLINE Vec tan(Vec x) {
  return fix_large_angles(x, shifted_sin(x, 0) / shifted_sin(x, 1), ::tanf);
}

HWY_INLINE Vec arctan2(Vec y, Vec x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Mask steep = abs(y) > abs(x);
  const Vec low = where(steep, abs(x), abs(y));
  const Vec high = where(steep, abs(y), abs(x));
  // Two zeros count as a slope of 0, two infinities as a slope of 1.
  const Vec t = where(equal(low, high), sign(low), low / high);
  Vec angle = t * polynomial(t * t, 1.0F, -0.333331525F, 0.199937731F, -0.142110527F, 0.106659956F,
                             -0.0755219162F, 0.0432115719F, -0.0163677353F, 0.00292064063F);
  angle = where(steep, splat(kPi / 2) - angle, angle);
  return hn::CopySignToAbs(where(has_sign_bit(x), splat(kPi) - angle, angle), y);
}

/// sqrt(1 - x^2), without cancellation near 1.
HWY_INLINE Vec sqrt_one_minus_square(Vec x) { return sqrt((splat(1) - x) * (splat(1) + x)); }
HWY_INLINE Vec arctan(Vec x) { return arctan2(x, splat(1)); }
HWY_INLINE Vec arcsin(Vec x) { return arctan2(x, sqrt_one_minus_square(x)); }
HWY_INLINE Vec arccos(Vec x) { return arctan2(sqrt_one_minus_square(x), x); }

/// exp(|x|) / 2, which is finite a little beyond where exp(|x|) is.
HWY_INLINE Vec half_exp(Vec x) {
  const Vec root = exp(splat(0.5F) * abs(x));
  return splat(0.5F) * root * root;
}

HWY_INLINE Vec cosh(Vec x) { return half_exp(x) + splat(0.25F) / half_exp(x); }

HWY_INLINE Vec sinh(Vec x) {
  const Vec em1 = expm1(abs(x));
  const Vec moderate = splat(0.5F) * (em1 + em1 / (em1 + splat(1)));
  return hn::CopySignToAbs(where(abs(x) < splat(80), moderate, half_exp(x)), x);
}

/// log1p(moderate), or log(2 x) once x is so large that its square would overflow.
HWY_INLINE Vec inverse_hyperbolic(Vec x, Vec moderate) {
  const Mask large = x > splat(1e9F);
  return log1p(where(large, x, moderate)) +
         hn::IfThenElseZero(large, splat(std::numbers::ln2_v<float>));
}

HWY_INLINE Vec arcsinh(Vec x) {
  const Vec moderate = abs(x) + x * x / (splat(1) + sqrt(multiply_add(x, x, splat(1))));
  return hn::CopySignToAbs(inverse_hyperbolic(abs(x), moderate), x);
}

HWY_INLINE Vec arccosh(Vec x) {
  const Vec excess = x - splat(1);
  const Vec result = inverse_hyperbolic(x, excess + sqrt(excess * (x + splat(1))));
  return where(x < splat(1), hn::NaN(Floats()), result);
}

HWY_INLINE Vec arctanh(Vec x) {
  return hn::CopySignToAbs(splat(0.5F) * log1p((abs(x) + abs(x)) / (splat(1) - abs(x))), x);
}

HWY_INLINE Vec erfc(Vec x) {
  const Vec distance = at_most(abs(x), splat(11));
  // The square of the leading bits is exact. Rounding all of it would cost x^2 ulp.
  const Vec leading = hn::And(distance, hn::BitCast(Floats(), hn::Set(Words(), 0xFFFFF000)));
  const Vec scaled = scaled_erfc(distance);
  const Vec rest = expm1((leading - distance) * (leading + distance));
  const Vec tail = exp(negative(leading * leading)) * hn::MulAdd(scaled, rest, scaled);
  return where(x < splat(0), splat(2) - tail, tail);
}

HWY_INLINE Vec erfinv(Vec x) {
  const Vec edge = where(equal(abs(x), splat(1)), x * splat(kInfinity), hn::NaN(Floats()));
  const Mask inside = abs(x) < splat(1);
  return where(inside, inverse_erf(hn::IfThenElseZero(inside, x)), edge);
}

/// exp(y log x) for positive, finite x. In float32 the logarithm's error would grow with y.
HWY_INLINE Vec positive_power(Vec x, Vec y) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  float bases[kLanes];
  float exponents[kLanes];
  store(x, bases);
  store(y, exponents);
  for (std::size_t i = 0; i < kLanes; i += hn::Lanes(wide)) {
    const auto exponent = hn::PromoteTo(wide, hn::LoadU(narrow, exponents + i)) *
                          hn::Log(wide, hn::PromoteTo(wide, hn::LoadU(narrow, bases + i)));
    const auto exact = hn::Exp(wide, hn::Clamp(exponent, hn::Set(wide, -120), hn::Set(wide, 90)));
    // Rounded once, so that 3 squared is 9, and in two scales, so that no conversion overflows.
    hn::StoreU(hn::DemoteTo(narrow, hn::Min(exact, hn::Set(wide, 16))), narrow, bases + i);
    hn::StoreU(hn::DemoteTo(narrow, exact * hn::Set(wide, 0.125)), narrow, exponents + i);
  }
  const Vec eighth = load(exponents);
  return where(eighth > splat(1), eighth * splat(8), load(bases));
}

HWY_INLINE Vec power(Vec x, Vec y) {
  const Mask ordinary = hn::And(isfinite(x), abs(x) > splat(0));
  const Vec extreme =
      hn::IfThenElseZero(hn::Xor(abs(x) > splat(0), y < splat(0)), splat(kInfinity));
  Vec result = where(ordinary, positive_power(where(ordinary, abs(x), splat(1)), y), extreme);
  result = where(equal(abs(x), splat(1)), splat(1), result);

  const Mask whole = equal(trunc(y), y);
  const Mask odd = hn::And(whole, not_equal(trunc(y * splat(0.5F)), y * splat(0.5F)));
  result = where(odd, hn::CopySignToAbs(result, x), result);
  const Mask complex = hn::AndNot(whole, hn::And(ordinary, x < splat(0)));
  result = where(hn::Or(complex, hn::Or(isnan(x), isnan(y))), hn::NaN(Floats()), result);
  return where(hn::Or(equal(x, splat(1)), equal(y, splat(0))), splat(1), result);
}

}  // namespace cornu::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
