#pragma once

#include <cstdint>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// The numbers that `keras.random.normal(shape, seed=seed)` gives on TensorFlow, as a constant.
Tensor tensorflow_normal(const Shape& shape, std::int64_t seed);

}  // namespace cornu::detail
