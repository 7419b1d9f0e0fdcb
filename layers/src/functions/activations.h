#pragma once

#include <optional>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// Keras's general ReLU: `negative_slope` * (x - `threshold`) up to the threshold, and above it x,
/// but at most `max_value`.
Tensor rectify(const Tensor& x, std::optional<double> max_value, double negative_slope,
               double threshold);

/// What Keras 3 computes under this name. Its cut adds up the running sums of the entries that it
/// keeps, and not the entries, so it is `sparsemax` only where one entry is kept.
Tensor keras_sparsemax(const Tensor& x, int axis);

}  // namespace cornu::detail
