// Turns a function of vectors into a `Loop`. Included once for each target, so the guard toggles.
#if defined(CORNU_KERNELS_VECTOR_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_KERNELS_VECTOR_LOOP_INL_H
#undef CORNU_KERNELS_VECTOR_LOOP_INL_H
#else
#define CORNU_KERNELS_VECTOR_LOOP_INL_H
#endif

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE::simd {

using Mask = hn::Mask<Floats>;
using Bytes = hn::Rebind<std::uint8_t, Floats>;

// A format says how kLanes elements in memory become a value in registers, and back.

/// Elements of the type T, as they are.
template <typename T>
struct Raw {
  using Stored = T;
  using Tag = hn::Rebind<T, Floats>;
  static HWY_INLINE hn::Vec<Tag> decode(hn::Vec<Tag> stored) { return stored; }
  static HWY_INLINE hn::Vec<Tag> encode(hn::Vec<Tag> value) { return value; }
};

/// Bools, as a mask over floats.
struct BoolMask {
  using Stored = std::uint8_t;
  using Tag = Bytes;
  static HWY_INLINE Mask decode(hn::Vec<Bytes> stored) {
    return hn::RebindMask(Floats(), hn::Gt(hn::PromoteTo(Ints(), stored), hn::Zero(Ints())));
  }
  static HWY_INLINE hn::Vec<Bytes> encode(Mask value) {
    return hn::DemoteTo(Bytes(),
                        hn::IfThenElseZero(hn::RebindMask(Ints(), value), hn::Set(Ints(), 1)));
  }
};

/// Reads the successive vectors of one operand. A broadcast scalar is read again and again from
/// `spare`, so that one loop without branches serves every mix of arrays and scalars.
template <typename Format>
class Reader {
 public:
  using Stored = typename Format::Stored;
  using Tag = typename Format::Tag;

  HWY_INLINE Reader(const void* data, bool repeated, void* spare)
      : next_(static_cast<const Stored*>(data)), step_(repeated ? 0 : kLanes) {
    if (!repeated) return;
    hn::StoreU(hn::Set(Tag(), *next_), Tag(), static_cast<Stored*>(spare));
    next_ = static_cast<const Stored*>(spare);
  }

  HWY_INLINE auto take() {
    const auto stored = hn::LoadU(Tag(), next_);
    next_ += step_;
    return Format::decode(stored);
  }

  HWY_INLINE auto take_last(std::int64_t count) const {
    // A masked load would wait for the store that wrote a scalar just before.
    if (count == 1) return Format::decode(hn::Set(Tag(), *next_));
#if HWY_MEM_OPS_MIGHT_FAULT
    Stored lanes[kLanes];
    for (std::int64_t i = 0; i < kLanes; ++i) lanes[i] = next_[i < count ? i : 0];
    return Format::decode(hn::LoadU(Tag(), lanes));
#else
    return Format::decode(hn::MaskedLoad(hn::FirstN(Tag(), count), Tag(), next_));
#endif
  }

 private:
  const Stored* next_;
  std::int64_t step_;
};

template <auto kFunctor, typename Out, typename... Readers>
HWY_INLINE void write_results(void* out, std::int64_t count, Readers... readers) {
  using Tag = typename Out::Tag;
  auto* next = static_cast<typename Out::Stored*>(out);
  for (const auto* end = next + (count & -kLanes); next != end; next += kLanes) {
    hn::StoreU(Out::encode(kFunctor(readers.take()...)), Tag(), next);
  }
  const std::int64_t rest = count & (kLanes - 1);
  if (rest == 0) return;
  const auto last = Out::encode(kFunctor(readers.take_last(rest)...));
  if (rest == 1) {
    *next = hn::GetLane(last);
    return;
  }
#if HWY_MEM_OPS_MIGHT_FAULT
  typename Out::Stored lanes[kLanes];
  hn::StoreU(last, Tag(), lanes);
  std::memcpy(next, lanes, rest * sizeof(*next));
#else
  hn::BlendedStore(last, hn::FirstN(Tag(), rest), Tag(), next);
#endif
}

/// The `Loop` that applies `kFunctor` to operands in the formats A, B and C.
template <auto kFunctor, typename Out, typename A, typename B = void, typename C = void>
void vector_loop(const void* a, [[maybe_unused]] const void* b, [[maybe_unused]] const void* c,
                 void* out, std::int64_t count, unsigned repeated) {
  HWY_ALIGN unsigned char spare[3][kLanes * sizeof(float)];
  const Reader<A> first(a, repeated & 1, spare[0]);
  if constexpr (std::is_void_v<B>) {
    write_results<kFunctor, Out>(out, count, first);
  } else if constexpr (std::is_void_v<C>) {
    write_results<kFunctor, Out>(out, count, first, Reader<B>(b, repeated & 2, spare[1]));
  } else {
    write_results<kFunctor, Out>(out, count, first, Reader<B>(b, repeated & 2, spare[1]),
                                 Reader<C>(c, repeated & 4, spare[2]));
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
