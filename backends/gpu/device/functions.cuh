// The elementwise functions, with the results that kernels/src/elementwise/plain_functions.h
// defines.

namespace cornu::fn {

// clang-format off
#define CORNU_UNARY(name, library)                                   \
  inline float name(float x) { return CORNU_MATH(library##f)(x); }   \
  inline double name(double x) { return CORNU_MATH(library)(x); }
#define CORNU_ROUNDING(name, library) \
  CORNU_UNARY(name, library)          \
  template <typename T> T name(T x) { return x; }
#define CORNU_BINARY(name, library)                                              \
  inline float name(float a, float b) { return CORNU_MATH(library##f)(a, b); }   \
  inline double name(double a, double b) { return CORNU_MATH(library)(a, b); }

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

// Signed overflow is undefined, so integers do their arithmetic unsigned.
template <typename T> T wrapping(T x) { return x; }
inline uint32 wrapping(int32 x) { return x; }
inline uint64 wrapping(int64 x) { return x; }
template <typename T> bool is_negative(T x) { return +x < 0; }

template <typename T> bool isnan(T x) { return x != x; }
template <typename T> bool isinf(T x) { return is_real<T> && (x == highest<T>() || x == lowest<T>()); }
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
template <typename T> T normal_cdf(T x) { return erfc(x * T(-0.7071067811865476)) / 2; }
template <typename T> T gelu(T x) { return x * normal_cdf(x); }
template <typename T> T gelu_slope(T x) { return normal_cdf(x) + x * exp(-x * x / 2) * T(0.3989422804014327); }
// clang-format on

/// Halley's steps from Winitzki's approximation.
template <typename T>
T erfinv(T x) {
  const double size = abs(x);
  if (!(size < 1)) return (size == 1 ? x : T(0)) * highest<T>();
  const double spread = -log1p(-size) - log1p(size);
  const double middle = 4.330746750799873 - spread / 2;
  double y = size < 0.1 ? size : sqrt(sqrt(middle * middle + spread / 0.147) - middle);
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? erf(y) - size : (1 - size) - erfc(y);
    y -= excess / (1.1283791670955126 * exp(-y * y) + y * excess);
  }
  return x < 0 ? -y : y;
}

/// The least integer over -1 would overflow.
template <typename T>
T truncated_mod(T a, T b) {
  return b == 0 || +b == -1 ? 0 : a % b;
}

template <typename T>
T mod(T a, T b) {
  const T rest = truncated_mod(a, b);
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
}

template <typename T>
T floor_divide(T a, T b) {
  const T rest = truncated_mod(a, b);
  const T borrow = rest != 0 && is_negative(rest) != is_negative(b) ? 1 : 0;
  if constexpr (is_real<T>) {
    return b == 0 ? a / b : round((a - rest) / b) - borrow;
  } else {
    return b == 0 ? 0 : +b == -1 ? negative(a) : a / b - borrow;
  }
}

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

}  // namespace cornu::fn
