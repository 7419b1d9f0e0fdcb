// The public elementwise functions. They promote dtypes, and then apply one primitive op or a few.

#include "cornu/framework/ops/math.h"

#include <numbers>

#include "cornu/framework/internal/kernel_type.h"
#include "cornu/framework/ops/complex.h"
#include "ops/primitives/elementwise.h"

namespace cornu {

namespace {

using base::Function;
using detail::apply;

DType floating(DType dtype) { return detail::is_differentiable(dtype) ? dtype : DType::float32; }

/// Integers are compared in a dtype that holds both, which `promote` does not always give.
DType compared_dtype(const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  if (!is_integer(dtype)) return dtype;
  const bool has_uint32 = a.dtype() == DType::uint32 || b.dtype() == DType::uint32;
  return has_uint32 ? DType::int64 : detail::widened(dtype);
}

Tensor apply_as(DType dtype, Function function, const Operand& a, const Operand& b) {
  return apply(function, {a.as(dtype), b.as(dtype)});
}

Tensor unary(Function function, const Tensor& x) {
  if (info(function).domain != base::Domain::reals) return apply(function, {x});
  return apply(function, {cast(x, floating(x.dtype()))});
}

Tensor binary(Function function, const Operand& a, const Operand& b) {
  const bool compares = info(function).signature == base::Signature::comparison;
  const DType dtype = compares ? compared_dtype(a, b) : promote(a, b);
  return apply_as(info(function).domain == base::Domain::reals ? floating(dtype) : dtype, function,
                  a, b);
}

Tensor truth(const Operand& x) {
  return cast(x.as(x.is_number() ? DType::float64 : x.dtype()), DType::boolean);
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : apply(detail::kCast, {x}, dtype);
}

// As in NumPy, the sum of bools is their "or" and the product their "and".
Tensor add(const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  return apply_as(dtype, dtype == DType::boolean ? Function::logical_or : Function::add, a, b);
}

Tensor multiply(const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  return apply_as(dtype, dtype == DType::boolean ? Function::logical_and : Function::multiply, a,
                  b);
}

Tensor divide_no_nan(const Operand& a, const Operand& b) {
  // The divisor is replaced too, or the gradient would be 0 * infinity.
  const Tensor divisor = b.as(floating(promote(a, b)));
  const Tensor zero = equal(divisor, 0);
  return where(zero, 0, divide(a, where(zero, 1, divisor)));
}

Tensor power(const Operand& a, const Operand& b) {
  if (b.is_number()) {
    // The general case costs thirty multiplications.
    const auto exponent = b.as(DType::float64).item<double>();
    if (exponent == 2 || exponent == 3 || exponent == 4) {
      const Tensor base = a.as(promote(a, b));
      return exponent == 2   ? square(base)
             : exponent == 3 ? square(base) * base
                             : square(square(base));
    }
  }
  return binary(Function::power, a, b);
}

Tensor clip(const Tensor& x, const Operand& low, const Operand& high) {
  const DType dtype = promote(promote(x, low), promote(x, high));
  return apply(Function::clip, {cast(x, dtype), low.as(dtype), high.as(dtype)});
}

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  return apply(Function::where, {cast(condition, DType::boolean), a.as(dtype), b.as(dtype)});
}

Tensor logaddexp(const Operand& a, const Operand& b) {
  const DType dtype = floating(promote(a, b));
  const Tensor x = a.as(dtype);
  const Tensor y = b.as(dtype);
  const Tensor high = where(x < y, y, x);
  const Tensor gap = where(x < y, x, y) - high;
  // Equal infinities have no gap.
  return high + apply(Function::softplus, {where(logical_and(equal(x, y), isinf(x)), 0, gap)});
}

// The functions that only apply their op, defined from their rows in the table.
#define CORNU_DEFINE_unary(name) \
  Tensor name(const Tensor& x) { return unary(Function::name, x); }
#define CORNU_DEFINE_binary(name) \
  Tensor name(const Operand& a, const Operand& b) { return binary(Function::name, a, b); }
#define CORNU_DEFINE_test CORNU_DEFINE_unary
#define CORNU_DEFINE_comparison CORNU_DEFINE_binary
#define CORNU_DEFINE(name, signature, ...) CORNU_DEFINE_##signature(name)
CORNU_MATH_FUNCTIONS(CORNU_DEFINE)

Tensor logical_and(const Operand& a, const Operand& b) {
  return apply(Function::logical_and, {truth(a), truth(b)});
}
Tensor logical_or(const Operand& a, const Operand& b) {
  return apply(Function::logical_or, {truth(a), truth(b)});
}
Tensor logical_xor(const Operand& a, const Operand& b) { return not_equal(truth(a), truth(b)); }
Tensor logical_not(const Tensor& x) { return apply(Function::logical_not, {truth(x)}); }

Tensor exp2(const Tensor& x) { return power(2.0, x); }
Tensor log2(const Tensor& x) { return log(x) / std::numbers::ln2; }
Tensor log10(const Tensor& x) { return log(x) / std::numbers::ln10; }

Tensor isclose(const Operand& a, const Operand& b, double rtol, double atol) {
  const DType common = promote(a, b);
  const DType dtype = detail::is_differentiable(common) ? common : DType::float64;
  const Tensor x = a.as(dtype);
  const Tensor y = b.as(dtype);
  return logical_or(equal(x, y), logical_and(isfinite(y), abs(x - y) <= atol + rtol * abs(y)));
}

Tensor nan_to_num(const Tensor& x, double nan) {
  if (is_complex(x.dtype())) return complex(nan_to_num(real(x), nan), nan_to_num(imag(x), nan));
  if (!is_floating(x.dtype())) return x;
  constexpr double kLargest[] = {0x1.fffffep127, 0x1.fffffffffffffp1023, 0x1.ffcp15, 0x1.fep127};
  const double largest = kLargest[static_cast<int>(x.dtype())];
  return where(isnan(x), nan, clip(x, -largest, largest));
}

}  // namespace cornu
