#include "ops/complex_rule.h"

#include <algorithm>
#include <cmath>

#include "cornu/framework/ops/bits.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu::detail {
namespace {

using F = base::Function;

struct Parts {
  Tensor re;
  Tensor im;
};

Parts parts_of(const Tensor& z) { return {real(z), imag(z)}; }

/// In float64 the textbook formulas neither overflow nor cancel for the values of a float32.
Parts wide_parts_of(const Tensor& z) {
  return {cast(real(z), DType::float64), cast(imag(z), DType::float64)};
}

Tensor joined(const Parts& z) { return complex(z.re, z.im); }
Tensor is_zero(const Parts& z) { return logical_and(equal(z.re, 0), equal(z.im, 0)); }
Tensor squared_modulus(const Parts& z) { return square(z.re) + square(z.im); }
Parts times_i(const Parts& z) { return {-z.im, z.re}; }
Parts over_i(const Parts& z) { return {z.im, -z.re}; }

/// `z` with 1 for 0, which keeps the gradient finite where the result is replaced anyway.
Parts nonzero(const Parts& z) { return {where(is_zero(z), 1, z.re), z.im}; }

Tensor modulus(const Parts& z) { return where(is_zero(z), 0, sqrt(squared_modulus(nonzero(z)))); }

Parts product(const Parts& a, const Parts& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Parts inverse(const Parts& z) {
  const Tensor scale = squared_modulus(z);
  return {z.re / scale, -z.im / scale};
}

Parts direction(const Parts& z) {
  const Tensor size = sqrt(squared_modulus(nonzero(z)));
  return {z.re / size, z.im / size};
}

Parts complex_exp(const Parts& z) {
  const Tensor size = exp(z.re);
  return {size * cos(z.im), size * sin(z.im)};
}

Parts complex_expm1(const Parts& z) {
  return {expm1(z.re) * cos(z.im) - 2 * square(sin(z.im / 2)), exp(z.re) * sin(z.im)};
}

Parts complex_log(const Parts& z) { return {log(squared_modulus(z)) / 2, arctan2(z.im, z.re)}; }

Parts complex_log1p(const Parts& z) {
  return {log1p(2 * z.re + squared_modulus(z)) / 2, arctan2(z.im, z.re + 1)};
}

// The larger part comes from a sum of positive terms, and the smaller from that.
Parts complex_sqrt(const Parts& z) {
  const Tensor is_left = z.re < 0;
  const Tensor large = sqrt((modulus(z) + where(is_left, -z.re, z.re)) / 2);
  const Tensor small = z.im / where(is_zero(z), 1, 2 * large);
  const Tensor side = where(signbit(z.im), -1, 1);
  return {where(is_left, side * small, large), where(is_left, side * large, small)};
}

Parts complex_power(const Parts& base, const Parts& exponent) {
  const Parts usual = complex_exp(product(exponent, complex_log(nonzero(base))));
  const Tensor vanishes = logical_and(is_zero(base), exponent.re > 0);
  const Tensor is_pole =
      logical_and(is_zero(base), logical_not(logical_or(vanishes, is_zero(exponent))));
  const auto part = [&](const Tensor& x) { return where(vanishes, 0, where(is_pole, NAN, x)); };
  return {part(usual.re), part(usual.im)};
}

Parts complex_sinh(const Parts& z) { return {sinh(z.re) * cos(z.im), cosh(z.re) * sin(z.im)}; }
Parts complex_cosh(const Parts& z) { return {cosh(z.re) * cos(z.im), sinh(z.re) * sin(z.im)}; }

Parts complex_tanh(const Parts& z) {
  constexpr double kSaturated = 60;  // Beyond, float32 holds only 1 or -1.
  const Tensor x = clip(z.re, -kSaturated, kSaturated);
  const Tensor scale = square(sinh(x)) + square(cos(z.im));
  return {sinh(x) * cosh(x) / scale, sin(z.im) * cos(z.im) / scale};
}

/// An elementwise function of complex numbers; undefined if it has no complex form.
Tensor complex_function(F function, Inputs in) {
  const auto wide = [&](int i = 0) { return wide_parts_of(in[i]); };
  const auto on = [&](Tensor (*part)(const Tensor&)) {
    Tensors operands;
    for (const Tensor& x : in) operands.push_back(part(x));
    return apply_all(elementwise_op(function), operands)[0];
  };
  // clang-format off
  switch (function) {
    case F::negative:
    case F::round:
    case F::add:
    case F::subtract:   return complex(on(real), on(imag));
    case F::isfinite:
    case F::equal:      return logical_and(on(real), on(imag));
    case F::isnan:
    case F::isinf:
    case F::not_equal:  return logical_or(on(real), on(imag));
    case F::where:      return complex(on(real), where(in[0], imag(in[1]), imag(in[2])));
    case F::square:
    case F::multiply:   return joined(product(parts_of(in[0]), parts_of(in.back())));
    case F::divide:     return joined(product(wide(0), inverse(wide(1))));
    case F::power:      return joined(complex_power(wide(0), wide(1)));
    case F::abs:        return cast(modulus(wide()), DType::float32);
    case F::sign:       return joined(direction(wide()));
    case F::reciprocal: return joined(inverse(wide()));
    case F::sqrt:       return joined(complex_sqrt(wide()));
    case F::rsqrt:      return joined(inverse(complex_sqrt(wide())));
    case F::exp:        return joined(complex_exp(wide()));
    case F::expm1:      return joined(complex_expm1(wide()));
    case F::log:        return joined(complex_log(wide()));
    case F::log1p:      return joined(complex_log1p(wide()));
    case F::sinh:       return joined(complex_sinh(wide()));
    case F::cosh:       return joined(complex_cosh(wide()));
    case F::tanh:       return joined(complex_tanh(wide()));
    case F::sin:        return joined(over_i(complex_sinh(times_i(wide()))));
    case F::cos:        return joined(complex_cosh(times_i(wide())));
    case F::tan:        return joined(over_i(complex_tanh(times_i(wide()))));
    default:            return {};
  }
  // clang-format on
}

Tensor complex_cast(const Tensor& x, DType dtype) {
  if (is_complex(dtype)) return complex(x, 0);
  if (dtype == DType::boolean) return logical_not(is_zero(parts_of(x)));
  // Ops on reals cast whatever else they are given, so this refuses for them all.
  throw TypeError("expected real numbers, but got complex64, which would lose its imaginary part ",
                  "as ", dtype, ". Take real(), imag() or abs() first.");
}

/// A linear op acts on each part alone. Its other inputs are indices.
Tensors complex_linear(const Op& op, Inputs inputs, const Attrs& attrs) {
  const auto on = [&](Tensor (*part)(const Tensor&)) {
    Tensors operands;
    for (const Tensor& x : inputs) operands.push_back(is_differentiable(x.dtype()) ? part(x) : x);
    return apply_all(op, operands, attrs);
  };
  Tensors results = on(real);
  for (std::size_t i = 0; const Tensor& im : on(imag)) {
    results[i] = complex(results[i], im);
    ++i;
  }
  return results;
}

Tensor complex_bilinear(const Op& op, const Parts& a, const Parts& b, const Attrs& attrs) {
  const auto times = [&](const Tensor& x, const Tensor& y) {
    return detail::apply(op, {x, y}, attrs);
  };
  return complex(times(a.re, b.re) - times(a.im, b.im), times(a.re, b.im) + times(a.im, b.re));
}

}  // namespace

bool needs_complex_rule(const Op& op, Inputs inputs, const Attrs& attrs) {
  if (op.has(kView) || op.has(kInlined) || op.has(kAnyDType)) return false;
  // An undefined input is left for shape inference to refuse, under the op's name.
  const auto holds_complex = [](const Tensor& x) { return x.defined() && is_complex(x.dtype()); };
  return std::ranges::any_of(inputs, holds_complex) ||
         (&op == &kCast && is_complex(attrs.as<DType>()));
}

Tensors apply_complex_rule(const Op& op, Inputs inputs, const Attrs& attrs) {
  if (&op == &kCast) return {complex_cast(inputs[0], attrs.as<DType>())};
  try {
    if (op.has(kLinear)) return complex_linear(op, inputs, attrs);
    if (op.has(kMultilinear) && inputs.size() == 2) {
      return {complex_bilinear(op, parts_of(inputs[0]), parts_of(inputs[1]), attrs)};
    }
    const std::optional<F> function = function_of(op);
    const Tensor result = function ? complex_function(*function, inputs) : Tensor();
    if (result.defined()) return {result};
    throw TypeError(
        "expected real numbers, but got complex64. Take real(), imag() or abs() first.");
  } catch (Error& error) {
    name_error(error, op.name);
    throw;
  }
}

}  // namespace cornu::detail
