#pragma once

// Every elementwise function: the table of them, and the scalar form that defines each one's
// results. The CPU's scalar loops and the GPU's kernels both compile this text, so it is C++17 and
// includes nothing. A function's SIMD form is in the CPU's vector_functions-inl.h.

// clang-format off

// A row is X(name, signature, domain, cost, is_piecewise_constant), as in `FunctionInfo`. These
// get their public function, which ops/math.h declares, from the row.
#define CORNU_MATH_FUNCTIONS(X)                     \
  X(negative,      unary,      numbers,  1, false)  \
  X(abs,           unary,      numbers,  1, false)  \
  X(sign,          unary,      numbers,  1, true)   \
  X(square,        unary,      numbers,  1, false)  \
  X(floor,         unary,      numbers,  1, true)   \
  X(ceil,          unary,      numbers,  1, true)   \
  X(round,         unary,      numbers,  1, true)   \
  X(trunc,         unary,      numbers,  1, true)   \
  X(reciprocal,    unary,      reals,    2, false)  \
  X(sqrt,          unary,      reals,    3, false)  \
  X(rsqrt,         unary,      reals,    4, false)  \
  X(exp,           unary,      reals,    4, false)  \
  X(expm1,         unary,      reals,    5, false)  \
  X(log,           unary,      reals,    6, false)  \
  X(log1p,         unary,      reals,    8, false)  \
  X(sin,           unary,      reals,    6, false)  \
  X(cos,           unary,      reals,    6, false)  \
  X(tan,           unary,      reals,   10, false)  \
  X(arcsin,        unary,      reals,   10, false)  \
  X(arccos,        unary,      reals,   10, false)  \
  X(arctan,        unary,      reals,    8, false)  \
  X(sinh,          unary,      reals,   10, false)  \
  X(cosh,          unary,      reals,    6, false)  \
  X(tanh,          unary,      reals,    6, false)  \
  X(arcsinh,       unary,      reals,   14, false)  \
  X(arccosh,       unary,      reals,   14, false)  \
  X(arctanh,       unary,      reals,   10, false)  \
  X(erf,           unary,      reals,   10, false)  \
  X(erfc,          unary,      reals,   50, false)  \
  X(erfinv,        unary,      reals,  200, false)  \
  X(isnan,         test,       all,      1, true)   \
  X(isinf,         test,       all,      1, true)   \
  X(isfinite,      test,       all,      1, true)   \
  X(subtract,      binary,     numbers,  1, false)  \
  X(divide,        binary,     reals,    2, false)  \
  X(floor_divide,  binary,     numbers, 50, true)   \
  X(mod,           binary,     numbers, 50, false)  \
  X(maximum,       binary,     all,      1, false)  \
  X(minimum,       binary,     all,      1, false)  \
  X(arctan2,       binary,     reals,    8, false)  \
  X(equal,         comparison, all,      1, true)   \
  X(not_equal,     comparison, all,      1, true)   \
  X(less,          comparison, all,      1, true)   \
  X(less_equal,    comparison, all,      1, true)   \
  X(greater,       comparison, all,      1, true)   \
  X(greater_equal, comparison, all,      1, true)

// The others have a public function that does more, or none.
#define CORNU_ELEMENTWISE_FUNCTIONS(X)              \
  CORNU_MATH_FUNCTIONS(X)                           \
  X(relu,          unary,      numbers,  1, false)  \
  X(relu6,         unary,      numbers,  1, false)  \
  X(sigmoid,       unary,      reals,    5, false)  \
  X(softplus,      unary,      reals,   12, false)  \
  X(silu,          unary,      reals,    5, false)  \
  X(gelu,          unary,      reals,    9, false)  \
  X(gelu_grad,     unary,      reals,    9, false)  \
  X(add,           binary,     numbers,  1, false)  \
  X(multiply,      binary,     numbers,  1, false)  \
  X(power,         binary,     numbers, 30, false)  \
  X(if_positive,   binary,     numbers,  1, false)  \
  X(logical_not,   test,       bools,    1, true)   \
  X(logical_and,   comparison, bools,    1, true)   \
  X(logical_or,    comparison, bools,    1, true)   \
  X(bitwise_and,   binary,     integers, 1, true)   \
  X(bitwise_or,    binary,     integers, 1, true)   \
  X(bitwise_xor,   binary,     integers, 1, true)   \
  X(left_shift,    binary,     integers, 1, true)   \
  X(right_shift,   binary,     integers, 1, true)   \
  X(clip,          ternary,    numbers,  1, false)  \
  X(multiply_add,  ternary,    reals,    1, false)  \
  X(where,         selection,  all,      1, false)

namespace cornu::scalar {

#ifdef __CUDACC_RTC__
#define CORNU_LIBM(name) ::name
#else
#define CORNU_LIBM(name) __builtin_##name
#endif

#define CORNU_UNARY(name, libm)                                   \
  inline float name(float x) { return CORNU_LIBM(libm##f)(x); }   \
  inline double name(double x) { return CORNU_LIBM(libm)(x); }
#define CORNU_ROUNDING(name, libm) \
  CORNU_UNARY(name, libm)          \
  template <typename T> T name(T x) { return x; }
#define CORNU_BINARY(name, libm)                                              \
  inline float name(float a, float b) { return CORNU_LIBM(libm##f)(a, b); }   \
  inline double name(double a, double b) { return CORNU_LIBM(libm)(a, b); }

CORNU_UNARY(abs, fabs)       CORNU_UNARY(sqrt, sqrt)      CORNU_UNARY(exp, exp)
CORNU_UNARY(expm1, expm1)    CORNU_UNARY(log, log)        CORNU_UNARY(log1p, log1p)
CORNU_UNARY(sin, sin)        CORNU_UNARY(cos, cos)        CORNU_UNARY(tan, tan)
CORNU_UNARY(arcsin, asin)    CORNU_UNARY(arccos, acos)    CORNU_UNARY(arctan, atan)
CORNU_UNARY(sinh, sinh)      CORNU_UNARY(cosh, cosh)      CORNU_UNARY(tanh, tanh)
CORNU_UNARY(arcsinh, asinh)  CORNU_UNARY(arccosh, acosh)  CORNU_UNARY(arctanh, atanh)
CORNU_UNARY(erf, erf)        CORNU_UNARY(erfc, erfc)
CORNU_ROUNDING(floor, floor) CORNU_ROUNDING(ceil, ceil)   CORNU_ROUNDING(trunc, trunc)
CORNU_ROUNDING(round, rint)
CORNU_BINARY(arctan2, atan2) CORNU_BINARY(power, pow)     CORNU_BINARY(truncated_mod, fmod)
CORNU_BINARY(copysign, copysign)

#undef CORNU_BINARY
#undef CORNU_ROUNDING
#undef CORNU_UNARY
#undef CORNU_LIBM

template <typename T> inline constexpr bool kIsReal = false;
template <> inline constexpr bool kIsReal<float> = true;
template <> inline constexpr bool kIsReal<double> = true;

// Signed overflow is undefined, so integers do their arithmetic unsigned.
template <typename T> T wrapping(T x) { return x; }
inline unsigned wrapping(int x) { return x; }
inline unsigned long wrapping(long x) { return x; }
inline unsigned long long wrapping(long long x) { return x; }
template <typename T> bool is_negative(T x) { return +x < 0; }

template <typename T> bool isnan(T x) { return x != x; }  // NOLINT(misc-redundant-expression)
template <typename T> bool isinf(T) { return false; }
inline bool isinf(float x) { return abs(x) > 0x1.fffffep127F; }
inline bool isinf(double x) { return abs(x) > 0x1.fffffffffffffp1023; }
template <typename T> bool isfinite(T x) { return !isnan(x) && !isinf(x); }
template <typename T> bool equal(T a, T b) { return a == b; }
template <typename T> bool not_equal(T a, T b) { return a != b; }
template <typename T> bool less(T a, T b) { return a < b; }
template <typename T> bool less_equal(T a, T b) { return a <= b; }
template <typename T> bool greater(T a, T b) { return a > b; }
template <typename T> bool greater_equal(T a, T b) { return a >= b; }
inline bool logical_not(bool x) { return !x; }
inline bool logical_and(bool a, bool b) { return a && b; }
inline bool logical_or(bool a, bool b) { return a || b; }

template <typename T> T add(T a, T b) { return wrapping(a) + wrapping(b); }
template <typename T> T subtract(T a, T b) { return wrapping(a) - wrapping(b); }
template <typename T> T multiply(T a, T b) { return wrapping(a) * wrapping(b); }
template <typename T> T divide(T a, T b) { return a / b; }
template <typename T> T maximum(T a, T b) { return a < b || isnan(b) ? b : a; }
template <typename T> T minimum(T a, T b) { return a > b || isnan(b) ? b : a; }
template <typename T> T if_positive(T gate, T x) { return gate > 0 ? x : 0; }
template <typename T> T clip(T x, T low, T high) { return minimum(maximum(x, low), high); }
template <typename T> T multiply_add(T a, T b, T c) { return a * b + c; }
template <typename T> T where(bool condition, T a, T b) { return condition ? a : b; }

template <typename T> T bitwise_and(T a, T b) { return a & b; }
template <typename T> T bitwise_or(T a, T b) { return a | b; }
template <typename T> T bitwise_xor(T a, T b) { return a ^ b; }
// C leaves a shift by a negative count, or by the whole width, undefined. Here no bit remains.
template <typename T> bool keeps_bits(T count) { return wrapping(count) < 8 * sizeof(T); }
template <typename T> T left_shift(T x, T n) { return keeps_bits(n) ? wrapping(x) << n : 0; }
template <typename T> T right_shift(T x, T n) { return keeps_bits(n) ? x >> n : -is_negative(x); }

template <typename T> T negative(T x) { return -wrapping(x); }
template <typename T> T abs(T x) { return is_negative(x) ? negative(x) : x; }
template <typename T> T sign(T x) { return x > 0 ? 1 : is_negative(x) ? -1 : x; }
template <typename T> T square(T x) { return multiply(x, x); }
template <typename T> T relu(T x) { return is_negative(x) ? 0 : x; }
template <typename T> T relu6(T x) { return clip(x, T(0), T(6)); }
template <typename T> T reciprocal(T x) { return 1 / x; }
template <typename T> T rsqrt(T x) { return 1 / sqrt(x); }
template <typename T> T sigmoid(T x) { return 1 / (1 + exp(-x)); }
template <typename T> T softplus(T x) { return relu(x) + log1p(exp(-abs(x))); }
template <typename T> T silu(T x) { return x / (1 + exp(-x)); }
// clang-format on

inline constexpr double kPi = 3.141592653589793;
inline constexpr double kInverseSqrtPi = 0.5641895835477563;
inline constexpr double kSqrt2 = 1.4142135623730951;

template <typename T>
T normal_cdf(T x) {
  return erfc(-x / T(kSqrt2)) / 2;
}

template <typename T>
T gelu(T x) {
  return x * normal_cdf(x);
}

template <typename T>
T gelu_grad(T x) {
  return normal_cdf(x) + x * exp(-x * x / 2) * T(kInverseSqrtPi) / T(kSqrt2);
}

template <typename T>
T erfinv(T x) {
  const double size = abs(x);
  // An infinity at -1 and 1, and NaN beyond.
  if (!(size < 1)) return size == 1 ? x / (1 - size) : abs(sqrt(1 - size));

  // Winitzki's approximation has two digits or more, and each of Halley's steps triples them.
  constexpr double kShape = 0.147;
  const double spread = -log1p(-size) - log1p(size);
  const double middle = 2 / (kPi * kShape) - spread / 2;
  double y = size < 0.1 ? size : sqrt(sqrt(middle * middle + spread / kShape) - middle);
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? erf(y) - size : (1 - size) - erfc(y);
    y -= excess / (2 * kInverseSqrtPi * exp(-y * y) + y * excess);
  }
  return copysign(T(y), x);
}

/// C's integer remainder, but 0 where that would trap: for x % 0 and for INT_MIN % -1.
template <typename T>
T truncated_mod(T a, T b) {
  return b == 0 || (is_negative(b) && b + 1 == 0) ? 0 : a % b;
}

/// The remainder of `floor_divide`, which has the divisor's sign.
template <typename T>
T mod(T a, T b) {
  const T rest = truncated_mod(a, b);
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
}

template <typename T>
T floor_divide(T a, T b) {
  const T rest = truncated_mod(a, b);
  const T borrow = rest != 0 && is_negative(rest) != is_negative(b) ? 1 : 0;
  if constexpr (kIsReal<T>) {
    // floor(a / b) would disagree with `mod` where the quotient rounds up to a whole number.
    return b == 0 ? a / b : round((a - rest) / b) - borrow;
  } else {
    if (b == 0) return 0;
    return is_negative(b) && b + 1 == 0 ? negative(a) : a / b - borrow;
  }
}

/// The power of integers. With a negative exponent it is rounded towards zero.
template <typename T>
T power(T base, T exponent) {
  if (is_negative(exponent) && abs(base) != 1) return 0;
  T result = 1;
  for (auto bits = wrapping(exponent); bits != 0; bits >>= 1) {
    if (bits & 1) result = multiply(result, base);
    base = square(base);
  }
  return result;
}

}  // namespace cornu::scalar
