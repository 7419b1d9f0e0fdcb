#pragma once

#include <optional>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// Keras's general ReLU: `negative_slope` * (x - `threshold`) up to the threshold, and above it x,
/// but at most `max_value`.
Tensor rectify(const Tensor& x, std::optional<double> max_value, double negative_slope,
               double threshold);

}  // namespace cornu::detail
