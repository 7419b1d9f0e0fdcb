#include "clipping.h"

#include <limits>

#include "cornu/framework/ops.h"
#include "update_rule.h"

namespace cornu {
namespace {

Tensor squared_norm(const Tensor& x) { return sum(square(cast(x, detail::slot_dtype(x.dtype())))); }

Tensor scaled(const Tensor& x, const Tensor& factor) { return cast(x * factor, x.dtype()); }

}  // namespace

ClippedGradients clip_by_global_norm(const Gradients& gradients, double clip_norm) {
  if (!(clip_norm > 0)) throw ValueError("clip_norm must be above 0, but is ", clip_norm, '.');
  Tensor total = zeros({});
  // Rows with one index add up before they are squared, so the norm needs the dense form.
  for (const Gradient& gradient : gradients) {
    if (gradient.exists()) total += squared_norm(gradient.dense());
  }
  ClippedGradients clipped = {.gradients = gradients, .norm = sqrt(total)};
  const Tensor factor = where(isfinite(clipped.norm), clip_norm / maximum(clipped.norm, clip_norm),
                              std::numeric_limits<double>::quiet_NaN());
  for (Gradient& gradient : clipped.gradients) {
    if (std::optional<IndexedSlices> slices = gradient.slices()) {
      slices->values = scaled(slices->values, factor);
      gradient = {gradient.variable(), *slices};
    } else if (gradient.exists()) {
      gradient = {gradient.variable(), scaled(gradient.dense(), factor)};
    }
  }
  return clipped;
}

Gradients detail::clip_gradients(Gradients gradients, const OptimizerOptions& options) {
  if (const double limit = options.global_clipnorm.value_or(0); limit > 0) {
    return clip_by_global_norm(gradients, limit).gradients;
  }
  for (Gradient& gradient : gradients) {
    Tensor dense = gradient.dense();
    if (const double limit = options.clipnorm.value_or(0); limit > 0) {
      dense *= limit / maximum(sqrt(squared_norm(dense)), limit);
    }
    if (const double limit = options.clipvalue.value_or(0); limit > 0) {
      dense = clip(dense, -limit, limit);
    }
    gradient = {gradient.variable(), dense};
  }
  return gradients;
}

}  // namespace cornu
