#include "cornu/framework/ops/normalization.h"

#include "cornu/framework/ops.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

/// Statistics need more than 16 bits.
Tensor widened(const Tensor& x) { return cast(x, promote(x.dtype(), DType::float32)); }

/// `y` in the dtype of the input `x`, unless that held integers.
Tensor narrowed_like(const Tensor& y, const Tensor& x) {
  return is_floating(x.dtype()) ? cast(y, x.dtype()) : y;
}

void require_epsilon(std::string_view name, double epsilon) {
  if (epsilon >= 0) return;
  throw ValueError(name, ": expected an epsilon of at least 0, but got ", epsilon, ".");
}

/// `shape` with 1 for all but `axes`.
Shape only_along(const Ints& axes, const Shape& shape) {
  Shape result(Ints::repeat(1, shape.rank()));
  for (const std::int64_t axis : axes) result = result.with(axis, shape[axis]);
  return result;
}

/// A weight of layer normalization, so that it broadcasts to `x`.
Tensor aligned_weight(const Tensor& weight, const Tensor& x, const Shape& along) {
  if (!weight.defined()) return {};
  const bool has_rank = weight.rank() == x.rank();
  if (has_rank ? broadcast_shapes(weight.shape(), x.shape()) != x.shape()
               : weight.size() != along.size()) {
    throw ShapeError("expected gamma and beta with the ", along.size(), " elements of ", along,
                     ", but one has shape ", weight.shape(), ".");
  }
  return cast(has_rank ? weight : reshape(weight, along), x.dtype());
}

Tensor normalize_layer(const Tensor& input, const Tensor& any_gamma, const Tensor& any_beta,
                       const Ints& axes, double epsilon) {
  const Tensor x = widened(input);
  const Shape along = only_along(axes, x.shape());
  const Tensor gamma = aligned_weight(any_gamma, x, along);
  const Tensor beta = aligned_weight(any_beta, x, along);
  const auto is_row = [&](const Tensor& w) { return !w.defined() || w.shape() == along; };
  if (axes[0] + std::ssize(axes) == x.rank() && is_row(gamma) && is_row(beta)) {
    const auto as_row = [](const Tensor& w) { return w.defined() ? ravel(w) : w; };
    const Shape rows = x.shape().slice(0, static_cast<int>(axes[0])) + Shape{along.size()};
    const Tensor y =
        layer_normalization(reshape(x, rows), as_row(gamma), as_row(beta), -1, epsilon);
    return narrowed_like(reshape(y, x.shape()), input);
  }
  const Tensor distance = x - mean(x, axes, true);
  // Subtracting the mean again removes its rounding error, which would dominate a constant input.
  const Tensor centered = distance - mean(stop_gradient(distance), axes, true);
  Tensor factor = rsqrt(mean(square(distance), axes, true) + epsilon);
  if (gamma.defined()) factor *= gamma;
  return narrowed_like(beta.defined() ? centered * factor + beta : centered * factor, input);
}

}  // namespace

Moments moments(const Tensor& x, const Axes& axes, bool keepdims) {
  constexpr double kLargestHalf = 65504;
  const Tensor wide = widened(x);
  const Tensor variance = var(wide, axes, keepdims);
  return {
      narrowed_like(mean(wide, axes, keepdims), x),
      narrowed_like(x.dtype() == DType::float16 ? minimum(variance, kLargestHalf) : variance, x)};
}

Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance, int axis,
                           const Tensor& offset, const Tensor& scale, double epsilon) {
  require_epsilon("batch_normalization", epsilon);
  const Shape channels = {x.dim(axis)};
  for (const Tensor& vector : {mean, variance, offset, scale}) {
    if (!vector.defined() || vector.shape().is_compatible_with(channels)) continue;
    throw ShapeError("batch_normalization: expected vectors of shape ", channels, " for axis ",
                     axis, " of an input of shape ", x.shape(), ", but one has shape ",
                     vector.shape(), ".");
  }
  const Shape along = Shape(Ints::repeat(1, x.rank() - x.shape().axis(axis))).with(0, -1);
  const auto aligned = [&](const Tensor& v) { return along.rank() == 1 ? v : reshape(v, along); };
  // The statistics fold into one factor and one shift for each channel.
  const Tensor inverse = rsqrt(variance + epsilon);
  const Tensor factor = scale.defined() ? inverse * scale : inverse;
  return x * aligned(factor) + aligned(offset.defined() ? offset - mean * factor : -mean * factor);
}

Tensor layer_normalization(const Tensor& x, const Tensor& gamma, const Tensor& beta,
                           const Ints& axes, double epsilon) {
  require_epsilon("layer_normalization", epsilon);
  if (axes.empty()) throw ValueError("layer_normalization: expected at least one axis.");
  const Ints sorted = Axes(axes).in(x.shape());
  const bool has_gamma = gamma.defined();
  const bool has_beta = beta.defined();
  std::vector<Tensor> operands = {detail::as_floating(x)};
  // Keras takes a beta only after a gamma.
  if (has_gamma || has_beta) operands.push_back(has_gamma ? gamma : ones_like(beta));
  if (has_beta) operands.push_back(beta);
  return detail::compose_all(
      "layer_normalization", operands,
      [=](detail::Inputs in) {
        return normalize_layer(in[0], has_gamma ? in[1] : Tensor(), has_beta ? in[2] : Tensor(),
                               sorted, epsilon);
      },
      sorted, Config(epsilon));
}

Tensor rms_normalization(const Tensor& x, const Tensor& scale, const Axes& axes, double epsilon) {
  require_epsilon("rms_normalization", epsilon);
  const Tensor wide = widened(x);
  const Tensor unit = wide * rsqrt(mean(square(wide), axes, true) + epsilon);
  return narrowed_like(scale.defined() ? unit * cast(scale, wide.dtype()) : unit, x);
}

}  // namespace cornu
