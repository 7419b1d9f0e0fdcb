// The derivatives of the elementwise functions.

#include <numbers>

#include "cornu/framework/ops/math.h"
#include "ops/primitives/elementwise.h"

namespace cornu::detail {
namespace {

using F = base::Function;

Tensor if_positive(const Tensor& gate, const Tensor& x) { return apply(F::if_positive, {gate, x}); }

/// `g` where `wins`, and half of it at a tie, so that the two operands' shares add up to `g`.
Tensor split_at_ties(const Tensor& wins, const Tensor& tie, const Tensor& g) {
  return where(wins, g, where(tie, 0.5 * g, 0));
}

// Where these two formulas would give 0 * infinity, the limit is 0.
Tensor power_by_base(const Tensor& a, const Tensor& b) {
  return b * power(a, where(equal(b, 0), 1, b - 1));
}
Tensor power_by_exponent(const Tensor& a, const Tensor& y) {
  return y * log(where(equal(a, 0), 1, a));
}

Tensor normal_density(const Tensor& x) {
  return exp(-0.5 * square(x)) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

Tensor silu_grad(const Tensor& x) {
  const Tensor gate = apply(F::sigmoid, {x});
  return gate * (1 + x * (1 - gate));
}

Tensor where_partial(const Tensor& condition, int index, const Tensor& g) {
  return index == 1 ? where(condition, g, 0) : where(condition, 0, g);
}

Tensor clip_partial(Inputs in, const Tensor& y, int index, const Tensor& g) {
  if (index == 0) return where(equal(y, in[0]), g, 0);
  if (index == 1) return where(logical_and(in[0] < in[1], in[1] <= in[2]), g, 0);
  return where(maximum(in[0], in[1]) > in[2], g, 0);
}

}  // namespace

// A rule uses the result y rather than the argument x where it can: the next layer keeps y anyway.
Tensor elementwise_partial(const Call& call, int index, const Tensor& g) {
  const Inputs in = call.inputs;
  const Tensor& x = in[index];
  const Tensor& y = call.outputs[0];
  const Tensor& other = in[index == 0 && in.size() > 1 ? 1 : 0];
  const bool first = index == 0;
  // clang-format off
  switch (*function_of(call.op)) {
    case F::negative:     return -g;
    case F::abs:          return g * sign(x);
    case F::square:       return g * (x + x);
    case F::relu:         return if_positive(y, g);
    case F::relu6:        return if_positive(6 - y, if_positive(y, g));
    case F::reciprocal:   return -g * (y * y);
    case F::sqrt:         return g / (y + y);
    case F::rsqrt:        return g * (-0.5 * y / x);
    case F::exp:          return g * y;
    case F::expm1:        return g * (y + 1);
    case F::log:          return g / x;
    case F::log1p:        return g / (x + 1);
    case F::sin:          return g * cos(x);
    case F::cos:          return -g * sin(x);
    case F::tan:          return g * (1 + y * y);
    case F::arcsin:       return g * rsqrt((1 - x) * (1 + x));
    case F::arccos:       return -g * rsqrt((1 - x) * (1 + x));
    case F::arctan:       return g / (1 + x * x);
    case F::sinh:         return g * cosh(x);
    case F::cosh:         return g * sinh(x);
    case F::tanh:         return g * (1 - y * y);
    case F::arcsinh:      return g / cosh(y);
    case F::arccosh:      return g / sinh(y);
    case F::arctanh:      return g / ((1 - x) * (1 + x));
    case F::erf:          return g * (exp(-x * x) * (2 * std::numbers::inv_sqrtpi));
    case F::erfc:         return g * (exp(-x * x) * (-2 * std::numbers::inv_sqrtpi));
    case F::erfinv:       return g * (exp(y * y) / (2 * std::numbers::inv_sqrtpi));
    case F::sigmoid:      return g * (y * (1 - y));
    case F::softplus:     return g * apply(F::sigmoid, {x});
    case F::silu:         return g * silu_grad(x);
    case F::gelu:         return g * apply(F::gelu_grad, {x});
    case F::gelu_grad:    return g * (normal_density(x) * (2 - x * x));
    case F::add:          return g;
    case F::subtract:     return first ? g : -g;
    case F::multiply:     return g * other;
    case F::divide:       return first ? g / other : -g * (y / x);
    case F::mod:          return first ? g : -g * floor_divide(other, x);
    case F::power:        return g * (first ? power_by_base(x, other) : power_by_exponent(other, y));
    case F::maximum:      return split_at_ties(x > other, equal(in[0], in[1]), g);
    case F::minimum:      return split_at_ties(x < other, equal(in[0], in[1]), g);
    case F::arctan2:      return g * ((first ? other : -other) / (in[0] * in[0] + in[1] * in[1]));
    case F::if_positive:  return first ? Tensor() : if_positive(other, g);
    case F::clip:         return clip_partial(in, y, index, g);
    case F::multiply_add: return index == 2 ? g : g * other;
    case F::where:        return first ? Tensor() : where_partial(other, index, g);
    default:              throw UsageError(call.op.name, " has no derivative.");
  }
  // clang-format on
}

Sample::Input sample_range(F function) {
  switch (function) {
    case F::reciprocal:
    case F::sqrt:
    case F::rsqrt:
    case F::log:
    case F::divide:
    case F::floor_divide:
    case F::mod:
    case F::power:
    case F::arctan2:
      return {.low = 0.5, .high = 3};
    case F::log1p:
    case F::tan:
    case F::arcsin:
    case F::arccos:
    case F::arctanh:
    case F::erfinv:
      return {.low = -0.8, .high = 0.8};
    case F::arccosh:
      return {.low = 1.5, .high = 4};
    case F::relu6:
      return {.low = -3, .high = 9};
    default:
      return {};
  }
}

}  // namespace cornu::detail
