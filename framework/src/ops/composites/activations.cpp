#include "cornu/framework/ops/activations.h"

#include <numbers>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/primitives/elementwise.h"

// The common activations are one op each. The others are written in those, which a graph function
// fuses into one pass.

namespace cornu {
namespace {

using base::Function;
using detail::apply;
using detail::as_floating;

/// x where it is positive, and `alpha` * expm1(`rate` * x) elsewhere.
Tensor exponential_unit(const Tensor& x, double alpha, double rate) {
  const Tensor positive = x > 0;
  // An overflow in the branch that is not taken would still make the gradient NaN.
  const Tensor below = where(positive, 0, x);
  const Tensor curve = expm1(rate == 1 ? below : below * rate);
  return where(positive, x, alpha == 1 ? curve : curve * alpha);
}

}  // namespace

Tensor relu(const Tensor& x) { return apply(Function::relu, {x}); }
Tensor relu6(const Tensor& x) { return apply(Function::relu6, {x}); }
Tensor silu(const Tensor& x) { return apply(Function::silu, {as_floating(x)}); }
Tensor softplus(const Tensor& x) { return apply(Function::softplus, {as_floating(x)}); }

Tensor sigmoid(const Tensor& x) {
  const Tensor logits = as_floating(x);
  Tensor probabilities = apply(Function::sigmoid, {logits});
  detail::remember_logits(probabilities, logits, detail::ActivationKind::sigmoid);
  return probabilities;
}

Tensor gelu(const Tensor& x, bool approximate) {
  if (!approximate) return apply(Function::gelu, {as_floating(x)});
  // (1 + tanh(u)) / 2 is sigmoid(2 u).
  constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor real = as_floating(x);
  return real * apply(Function::sigmoid, {real * (square(real) * (0.044715 * kLinear) + kLinear)});
}

Tensor leaky_relu(const Tensor& x, double negative_slope) {
  return where(x >= 0, x, x * negative_slope);
}

Tensor elu(const Tensor& x, double alpha) { return exponential_unit(x, alpha, 1); }

Tensor celu(const Tensor& x, double alpha) {
  if (alpha == 0) throw ValueError("celu: alpha must not be 0. Use relu for that limit.");
  return exponential_unit(x, alpha, 1 / alpha);
}

Tensor selu(const Tensor& x) { return elu(x, 1.6732632423543772) * 1.0507009873554805; }
Tensor log_sigmoid(const Tensor& x) { return -softplus(-as_floating(x)); }
Tensor hard_sigmoid(const Tensor& x) { return relu6(x + 3.0) / 6.0; }
Tensor hard_silu(const Tensor& x) { return x * hard_sigmoid(x); }
Tensor softsign(const Tensor& x) { return x / (abs(x) + 1.0); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }
Tensor hard_tanh(const Tensor& x) { return clip(x, -1.0, 1.0); }
Tensor tanh_shrink(const Tensor& x) { return x - tanh(x); }
Tensor sparse_sigmoid(const Tensor& x) { return clip(x + 1.0, 0.0, 2.0) * 0.5; }
Tensor squareplus(const Tensor& x, double b) {
  return (x + sqrt(square(as_floating(x)) + b)) * 0.5;
}

Tensor hard_shrink(const Tensor& x, double threshold) { return where(abs(x) <= threshold, 0.0, x); }

Tensor soft_shrink(const Tensor& x, double threshold) {
  return where(abs(x) <= threshold, 0.0, x - sign(x) * threshold);
}

Tensor threshold(const Tensor& x, double threshold, double default_value) {
  return where(x <= threshold, default_value, x);
}

Tensor sparse_plus(const Tensor& x) { return where(x >= 1, x, square(relu(x + 1.0)) * 0.25); }

Tensor glu(const Tensor& x, int axis) {
  if (axis < -x.rank() || axis >= x.rank()) {
    throw ShapeError("glu: axis ", axis, " is out of bounds for the shape ", x.shape(), ".");
  }
  if (x.dim(axis) != Shape::unknown && x.dim(axis) % 2 != 0) {
    throw ShapeError("glu: expected an even size along axis ", axis, ", but the input has shape ",
                     x.shape(), ".");
  }
  const std::vector<Tensor> halves = split(x, 2, axis);
  return halves[0] * sigmoid(halves[1]);
}

Tensor sparsemax(const Tensor& x, int axis) {
  // The excesses over the cut sum to 1. It is the largest of (sum of the k largest - 1) / k.
  const Tensor real = as_floating(x);
  const Tensor fixed = stop_gradient(real);
  const Tensor descending = -sort(-fixed, axis);
  const Tensor cuts = (cumsum(descending, axis) - 1) / cumsum(ones_like(fixed), axis);
  const Tensor kept = fixed > max(cuts, axis, true);
  // The same cut again, now as a function of the entries that it keeps.
  const Tensor cut = (sum(where(kept, real, 0), axis, true) - 1) / sum(kept, axis, true);
  return relu(real - cut);
}

}  // namespace cornu
