#include <cstddef>
#include <cstdint>

#include "cornu/kernels/base.h"
#include "cornu/kernels/cast.h"
#include "grain.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elementwise/vector_casts.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "elementwise/vector_loop-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE::simd {
namespace {

using Shorts = hn::Rebind<std::uint16_t, Floats>;

HWY_INLINE Vec same(Vec x) { return x; }
HWY_INLINE Mask is_nonzero(Vec x) { return hn::Not(hn::Eq(x, splat(0))); }
HWY_INLINE Vec from_int32(hn::Vec<Ints> x) { return hn::ConvertTo(Floats(), x); }
HWY_INLINE Vec from_byte(hn::Vec<Bytes> x) { return from_int32(hn::PromoteTo(Ints(), x)); }

HWY_INLINE Vec from_bfloat16(hn::Vec<Shorts> x) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), x)));
}

// Highway's own conversion truncates.
HWY_INLINE hn::Vec<Shorts> to_bfloat16(Vec x) {
  const auto bits = hn::BitCast(Words(), hn::IfThenElse(hn::Eq(x, x), x, hn::NaN(Floats())));
  const auto to_even = hn::ShiftRight<16>(bits) & hn::Set(Words(), 1);
  const auto bias =
      hn::IfThenElseZero(hn::RebindMask(Words(), hn::Eq(x, x)), to_even + hn::Set(Words(), 0x7FFF));
  return hn::DemoteTo(Shorts(), hn::BitCast(Ints(), hn::ShiftRight<16>(bits + bias)));
}

// Where Highway emulates float16, it has neither infinities nor NaN.
#if HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
using Halves = hn::Rebind<hwy::float16_t, Floats>;
HWY_INLINE Vec from_float16(hn::Vec<Shorts> x) {
  return hn::PromoteTo(Floats(), hn::BitCast(Halves(), x));
}
HWY_INLINE hn::Vec<Shorts> to_float16(Vec x) {
  return hn::BitCast(Shorts(), hn::DemoteTo(Halves(), x));
}
constexpr Loop kFromFloat16 = vector_loop<from_float16, Raw<float>, Raw<std::uint16_t>>;
constexpr Loop kToFloat16 = vector_loop<to_float16, Raw<std::uint16_t>, Raw<float>>;
#else
constexpr Loop kFromFloat16 = nullptr;
constexpr Loop kToFloat16 = nullptr;
#endif

Loop to_float32(Type from) {
  switch (from) {
    case Type::float32:
      return vector_loop<same, Raw<float>, Raw<float>>;
    case Type::float16:
      return kFromFloat16;
    case Type::bfloat16:
      return vector_loop<from_bfloat16, Raw<float>, Raw<std::uint16_t>>;
    case Type::int32:
      return vector_loop<from_int32, Raw<float>, Raw<std::int32_t>>;
    case Type::uint8:
    case Type::boolean:
      return vector_loop<from_byte, Raw<float>, Raw<std::uint8_t>>;
    default:
      return nullptr;
  }
}

Loop from_float32(Type to) {
  switch (to) {
    case Type::float16:
      return kToFloat16;
    case Type::bfloat16:
      return vector_loop<to_bfloat16, Raw<std::uint16_t>, Raw<float>>;
    case Type::boolean:
      return vector_loop<is_nonzero, BoolMask, Raw<float>>;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace cornu::kernels::HWY_NAMESPACE::simd

namespace cornu::kernels::HWY_NAMESPACE {

Loop vector_cast_for(Type from, Type to) {
  if (to == Type::float32) return simd::to_float32(from);
  return from == Type::float32 ? simd::from_float32(to) : nullptr;
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(vector_cast_for);

Loop cast_loop_for(Type from, Type to) {
  const Loop loop = HWY_DYNAMIC_DISPATCH(vector_cast_for)(from, to);
  return loop != nullptr ? loop : scalar_cast_loop_for(from, to);
}

void cast(Type from, const void* source, Type to, void* destination, std::int64_t count) {
  const Loop loop = cast_loop_for(from, to);
  parallel_for(count, kAdditionsPerPart, [=](std::int64_t begin, std::int64_t end) {
    loop(static_cast<const std::byte*>(source) + begin * size_of(from), nullptr, nullptr,
         static_cast<std::byte*>(destination) + begin * size_of(to), end - begin, 0);
  });
}

}  // namespace cornu::kernels
#endif
