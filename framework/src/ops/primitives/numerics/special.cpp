#include "cornu/framework/ops/special.h"

#include <array>
#include <numbers>

#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/numerics/numerics.h"
#include "ops/vmap_rule.h"

namespace cornu {
namespace detail {
namespace {

Tensor special(SpecialFunction function, int order, std::initializer_list<Tensor> inputs) {
  return detail::apply(kSpecial, inputs, SpecialAttrs{function, order});
}

/// Negative arguments are reflected: the series would take a step for each integer up to zero.
Tensor trigamma(const Tensor& x) {
  const Tensor reflects = x < 0;
  const Tensor direct = special(SpecialFunction::lgamma, 2, {where(reflects, 1 - x, x)});
  const Tensor sine = sin(where(reflects, x - floor(x), 0.5) * std::numbers::pi);
  return where(reflects, square(std::numbers::pi / sine) - direct, direct);
}

Tensor special_derivative(const Call& call, int index) {
  const auto [function, order] = call.attrs.as<SpecialAttrs>();
  const Tensor& x = call.inputs.back();
  if (function == SpecialFunction::lgamma) {
    return order == 1 ? trigamma(x) : special(function, order + 1, {x});
  }
  if (function == SpecialFunction::bessel_i) {
    if (order == 0) return special(function, 1, {x});
    const Tensor is_zero = equal(x, 0);
    return special(function, 0, {x}) - where(is_zero, 0.5, call.outputs[0] / where(is_zero, 1, x));
  }
  const Tensor& a = call.inputs[0];
  if (index == 0) {
    if (order == 0) return special(function, 1, {a, x});
    throw UnsupportedError("gammainc has no second derivative by its first argument.");
  }
  // The terms are large and nearly cancel.
  const Tensor shape = cast(a, DType::float64);
  const Tensor at = cast(x, DType::float64);
  const Tensor log_x = log(where(logical_and(equal(shape, 1), equal(at, 0)), 1, at));
  const Tensor density = exp((shape - 1) * log_x - at - lgamma(shape));
  if (order == 0) return cast(density, x.dtype());
  return cast(density * (log_x - special(SpecialFunction::lgamma, 1, {shape})), x.dtype());
}

Tensor real_argument(const Tensor& x) {
  if (is_complex(x.dtype())) throw TypeError("expected real numbers, but got ", x.spec(), ".");
  return as_floating(x);
}

}  // namespace

const Op kSpecial = {
    .name = "special_function",
    .infer = like_first,
    .partial = [](const Call& call, int index,
                  const Tensor& scale) { return scale * special_derivative(call, index); },
    .vmap =
        [](Inputs inputs, const Flags& batched, const Attrs& attrs) {
          return apply_all(kSpecial, all_batched(inputs, batched), attrs);
        },
    // Samples need second derivatives, which `gammainc` lacks.
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 3}, .low = 0.5, .high = 4}}, SpecialAttrs{SpecialFunction::lgamma}},
              {{{.shape = {4}, .low = -1.8, .high = -1.2}}, SpecialAttrs{SpecialFunction::lgamma}},
              {{{.shape = {2, 3}}}, SpecialAttrs{SpecialFunction::bessel_i}}};
    },
};

}  // namespace detail

using detail::SpecialFunction;

Tensor lgamma(const Tensor& x) {
  return detail::compose("lgamma", x, [](const Tensor& x) {
    return detail::special(SpecialFunction::lgamma, 0, {detail::real_argument(x)});
  });
}

Tensor gammainc(const Operand& a, const Operand& x) {
  const DType dtype = promote(a, x);
  const DType real = is_integer(dtype) || dtype == DType::boolean ? DType::float32 : dtype;
  return detail::compose_all("gammainc", std::array{a.as(real), x.as(real)}, [](detail::Inputs in) {
    const Shape shape = broadcast_shapes(detail::real_argument(in[0]).shape(), in[1].shape());
    return detail::special(SpecialFunction::gammainc, 0,
                           {broadcast_to(in[0], shape), broadcast_to(in[1], shape)});
  });
}

Tensor i0(const Tensor& x) {
  return detail::compose("i0", x, [](const Tensor& x) {
    return detail::special(SpecialFunction::bessel_i, 0, {detail::real_argument(x)});
  });
}

Tensor sinc(const Tensor& x) {
  return detail::compose("sinc", x, [](const Tensor& x) {
    const DType dtype = detail::real_argument(x).dtype();
    const Tensor angle = cast(x, promote(dtype, DType::float32)) * std::numbers::pi;
    // The series keeps the value and its derivatives right near zero.
    const Tensor is_small = abs(angle) < 0.01;
    const Tensor squared = square(where(is_small, angle, 0));
    const Tensor large = where(is_small, 1, angle);
    return cast(where(is_small, 1 - squared / 6 * (1 - squared / 20), sin(large) / large), dtype);
  });
}

}  // namespace cornu
