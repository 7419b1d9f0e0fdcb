#pragma once

#include <optional>
#include <string_view>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// Keras's general ReLU: `negative_slope` * (x - `threshold`) up to the threshold, and above it x,
/// but at most `max_value`.
Tensor rectify(const Tensor& x, std::optional<double> max_value, double negative_slope,
               double threshold);

/// What Keras called sparsemax before 3.16. It computes the threshold from the running sums of the
/// kept entries in place of the entries, so it equals `sparsemax` only where one entry is kept.
Tensor running_sum_sparsemax(const Tensor& x, int axis);

/// A function of one tensor.
using UnaryFunction = Tensor (*)(const Tensor&);

/// The function `name` of `keras.ops`, for a file that uses it as an activation. Null if it is
/// unknown, or the same as the function of that name in `keras.activations`.
UnaryFunction op_as_activation(std::string_view name);

}  // namespace cornu::detail
