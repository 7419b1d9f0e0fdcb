// The inverse error function, for normal random numbers. It uses no fused multiply-add, so that it
// gives the same bits on every target. Included once for each target, so the guard toggles.
#if defined(CORNU_KERNELS_INVERSE_ERF_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_KERNELS_INVERSE_ERF_INL_H
#undef CORNU_KERNELS_INVERSE_ERF_INL_H
#else
#define CORNU_KERNELS_INVERSE_ERF_INL_H
#endif

#include <numbers>

#include "simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE::simd {

template <typename... Higher>
HWY_INLINE Vec unfused_polynomial(Vec x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    (void)x;
    return splat(constant);
  } else {
    return unfused_polynomial(x, higher...) * x + splat(constant);
  }
}

/// log(x), for x in (0, 1] and not tiny.
HWY_INLINE Vec unfused_log(Vec x) {
  const auto bits = hn::BitCast(Words(), x);
  const auto exponent = (bits - hn::Set(Words(), 0x3F3504F3)) & hn::Set(Words(), 0xFF800000);
  const Vec mantissa = hn::BitCast(Floats(), bits - exponent);
  const Vec n = hn::ConvertTo(Floats(), hn::ShiftRight<23>(hn::BitCast(Ints(), exponent)));
  const Vec s = (mantissa - splat(1)) / (mantissa + splat(1));
  return n * splat(std::numbers::ln2_v<float>) +
         s * unfused_polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
}

/// For x in (-1, 1), with the polynomials of Giles, "Approximating the erfinv function" (2011).
HWY_INLINE Vec inverse_erf(Vec x) {
  const Vec w = hn::Neg(unfused_log((splat(1) - x) * (splat(1) + x)));
  Vec p = unfused_polynomial(w - splat(2.5F), 1.50140941F, 0.246640727F, -0.00417768164F,
                             -0.00125372503F, 0.00021858087F, -4.39150654e-06F, -3.5233877e-06F,
                             3.43273939e-07F, 2.81022636e-08F);
  if (const auto far = hn::Ge(w, splat(5)); !hn::AllFalse(Floats(), far)) {
    const Vec tail = unfused_polynomial(
        hn::Sqrt(w) - splat(3), 2.83297682F, 1.00167406F, 0.00943887047F, -0.0076224613F,
        0.00573950773F, -0.00367342844F, 0.00134934322F, 0.000100950558F, -0.000200214257F);
    p = hn::IfThenElse(far, tail, p);
  }
  return p * x;
}

}  // namespace cornu::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
