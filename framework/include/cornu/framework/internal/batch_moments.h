#pragma once

#include <utility>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// The mean and the variance of each channel of the last axis, with gradients. Compiled beside a
/// `normalize_batch` of the same tensor, they cost no pass over it of their own.
std::pair<Tensor, Tensor> batch_moments(const Tensor& x);

}  // namespace cornu::detail
