#include "cornu/layers/input_spec.h"

#include "cornu/framework/error.h"

namespace cornu {

void InputSpec::check(const TensorSpec& input) const {
  if (dtype && *dtype != input.dtype) {
    throw TypeError("expected dtype=", *dtype, ", found ", input.dtype);
  }
  if (!input.shape.has_rank()) {
    if (ndim || min_ndim || max_ndim) throw ShapeError("expected a known rank, found none");
    return;
  }
  const auto refuse = [&](const auto&... what) {
    throw ShapeError("expected ", what..., ": the input has shape ", input.shape);
  };
  const int rank = input.shape.rank();
  if (ndim && rank != *ndim) refuse("ndim=", *ndim, ", found ", rank);
  if (max_ndim && rank > *max_ndim) refuse("max_ndim=", *max_ndim, ", found ", rank);
  if (min_ndim && rank < *min_ndim) refuse("min_ndim=", *min_ndim, ", found ", rank);
  for (const auto& [axis, size] : axes) {
    if (axis < -rank || axis >= rank) refuse("an axis ", axis, ", found ndim=", rank);
    const std::int64_t found = input.shape[axis];
    if (found != size && found != Shape::unknown && size != Shape::unknown) {
      refuse("axis ", axis, " to have size ", size, ", found ", found);
    }
  }
  if (shape && !shape->is_compatible_with(input.shape)) {
    throw ShapeError("expected shape=", *shape, ", found ", input.shape);
  }
}

}  // namespace cornu
