// The element types, under the names of their dtypes, and casts that match the CPU's.

namespace cornu {

using float32 = float;
using float64 = double;
using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned;
using uint64 = unsigned long long;

struct float16 {
  unsigned short bits;
};

struct bfloat16 {
  unsigned short bits;
};

template <typename A, typename B>
constexpr bool is_same = false;
template <typename T>
constexpr bool is_same<T, T> = true;

/// `x` in its `base::compute_type`.
template <typename T>
T wide(T x) {
  return x;
}
inline float wide(float16 x) { return from_half_bits(x.bits); }
inline float wide(bfloat16 x) { return from_bits(uint32(x.bits) << 16); }
inline int32 wide(int8 x) { return x; }
inline int32 wide(int16 x) { return x; }
inline int32 wide(uint16 x) { return x; }
inline int64 wide(uint32 x) { return x; }

/// `x` in the type that long sums are kept in, which is float64 for float32.
template <typename T>
T to_accumulator(T x) {
  return x;
}
inline double to_accumulator(float x) { return x; }

template <typename T>
constexpr bool is_signed = T(-1) < T(0);

template <typename T>
T highest() {
  if constexpr (scalar::kIsReal<T>) return from_bits(0x7F800000);
  return T(~uint64(0) >> (64 - 8 * sizeof(T) + is_signed<T>));
}

template <typename T>
T lowest() {
  if constexpr (scalar::kIsReal<T>) return -highest<T>();
  return is_signed<T> ? T(-highest<T>() - 1) : T(0);
}

inline bfloat16 to_bfloat16(float x) {
  const uint32 bits = bits_of(x);
  const uint32 rounded = x != x ? bits | 0x400000 : bits + 0x7FFF + (bits >> 16 & 1);
  return {static_cast<unsigned short>(rounded >> 16)};
}

template <typename To, typename From>
To convert(From x) {
  if constexpr (is_same<From, To>) {
    return x;
  } else if constexpr (is_same<From, float16> || is_same<From, bfloat16>) {
    return convert<To>(wide(x));
  } else if constexpr (is_same<To, float16>) {
    return {to_half_bits(float(x))};
  } else if constexpr (is_same<To, bfloat16>) {
    return to_bfloat16(float(x));
  } else if constexpr (scalar::kIsReal<From> && !scalar::kIsReal<To> && !is_same<To, bool>) {
    if (x != x) return 0;
    if (x <= From(lowest<To>())) return lowest<To>();
    return x >= From(highest<To>()) ? highest<To>() : To(x);
  } else {
    return To(x);
  }
}

template <typename To, typename From>
void store(To* place, From x) {
  *place = convert<To>(x);
}

}  // namespace cornu
