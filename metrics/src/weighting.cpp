#include "weighting.h"

#include <algorithm>

#include "cornu/framework/ops.h"

namespace cornu::detail {
namespace {

bool broadcasts_to(const Shape& from, const Shape& to) {
  return std::equal(from.begin(), from.end(), to.begin(), to.end(), [](auto have, auto want) {
    return have == want || have == 1 || have == Shape::unknown || want == Shape::unknown;
  });
}

}  // namespace

Tensor weights_for(const Tensor& sample_weight, const Shape& shape, DType dtype) {
  if (!sample_weight.defined()) return {};
  Tensor weights = cast(sample_weight, dtype);
  if (weights.rank() == 0 || shape.rank() == 0) return weights;
  while (weights.rank() > shape.rank() && weights.dim(-1) == 1) weights = squeeze(weights, -1);
  while (weights.rank() < shape.rank()) weights = expand_dims(weights, -1);
  if (!broadcasts_to(weights.shape(), shape)) {
    throw ShapeError("expected weights with the leading axes of ", shape, ", but they have shape ",
                     sample_weight.shape());
  }
  return weights;
}

Tensor mask_weights_for(const Tensor& mask, const Shape& shape, DType dtype) {
  if (!mask.defined()) return {};
  if (mask.rank() <= shape.rank()) return weights_for(mask, shape, dtype);
  return weights_for(any(mask, Ints::range(shape.rank(), mask.rank())), shape, dtype);
}

Tensor times(const Tensor& a, const Tensor& b) {
  if (!a.defined()) return b;
  return b.defined() ? a * b : a;
}

}  // namespace cornu::detail
