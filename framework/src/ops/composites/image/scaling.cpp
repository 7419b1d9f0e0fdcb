// `scale_and_translate`. Its factors are tensors, so unlike `resize` it computes its weights in
// ops.

#include <array>
#include <limits>
#include <numbers>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu::image {
namespace {

/// The weight that `method` gives to a pixel at the distance `x`, which is not negative.
Tensor filter_weights(const Tensor& x, const std::string& method) {
  if (method == "linear") return relu(1 - x);
  if (method == "cubic") {
    return where(x < 1, (1.5 * x - 2.5) * x * x + 1,
                 where(x < 2, ((2.5 - 0.5 * x) * x - 4) * x + 2, 0));
  }
  if (method != "lanczos3" && method != "lanczos5") {
    detail::throw_unknown("method", method, {"linear", "cubic", "lanczos3", "lanczos5"});
  }
  const int radius = method == "lanczos3" ? 3 : 5;
  const Tensor is_central = x <= 1e-3;
  const Tensor angle = std::numbers::pi * where(is_central, 1, x);
  return where(is_central, 1,
               where(x > radius, 0, radius * sin(angle) * sin(angle / radius) / square(angle)));
}

/// The matrix that takes `from` pixels to `to`.
Tensor resampling_matrix(std::int64_t from, std::int64_t to, const Tensor& scale,
                         const Tensor& translation, const ScaleOptions& options) {
  const Tensor centres = (arange(to, scale.dtype()) + 0.5 - translation) / scale - 0.5;
  Tensor distances = abs(centres - expand_dims(arange(from, scale.dtype()), 1));
  if (options.antialias) distances /= maximum(1 / scale, 1);
  const Tensor weights = filter_weights(distances, options.method);
  const Tensor totals = sum(weights, 0);
  const Tensor counts = logical_and(abs(totals) > 1000 * std::numeric_limits<float>::epsilon(),
                                    logical_and(centres >= -0.5, centres <= from - 0.5));
  return where(counts, weights / where(counts, totals, 1), 0);
}

}  // namespace

Tensor scale_and_translate(const Tensor& x, const Shape& output_shape, const Tensor& scale,
                           const Tensor& translation, const Ints& axes,
                           const ScaleOptions& options) {
  const auto body = [=](detail::Inputs in) {
    const Shape one_each = {std::ssize(Axes(axes).in(in[0].shape()))};
    if (output_shape.rank() != in[0].rank() || in[1].shape() != one_each ||
        in[2].shape() != one_each) {
      throw ShapeError("expected an output shape of rank ", in[0].rank(),
                       ", and a scale and a translation of shape ", one_each, ", found ",
                       output_shape, ", ", in[1].shape(), " and ", in[2].shape());
    }
    const DType dtype = detail::as_floating(in[0]).dtype();
    const DType exact = promote(dtype, DType::float32);
    Tensor y = cast(in[0], exact);
    for (int i = 0; i < one_each[0]; ++i) {
      const int axis = y.shape().axis(axes[i]);
      if (output_shape[axis] < 0) throw ShapeError("expected known sizes, found ", output_shape);
      const Tensor matrix = resampling_matrix(
          y.dim(axis), output_shape[axis], cast(in[1][i], exact), cast(in[2][i], exact), options);
      y = moveaxis(tensordot(y, matrix, Ints(axis), Ints(0)), -1, axis);
    }
    return cast(y, dtype);
  };
  return detail::compose_all("scale_and_translate", std::array{x, scale, translation}, body);
}

}  // namespace cornu::image
