#pragma once

#include "cornu/framework/random.h"

namespace cornu::random {

/// `num_samples` class numbers for each row of `logits`, drawn with the probabilities
/// softmax(`logits`). They take the place of the last axis.
Tensor categorical(const Tensor& logits, std::int64_t num_samples, DType dtype = DType::int32,
                   const Seed& seed = {});
/// The entries of `x` along `axis`, in random order.
Tensor shuffle(const Tensor& x, int axis = 0, const Seed& seed = {});

/// @name Distributions whose parameters broadcast to `shape`
/// No gradient flows to a parameter. A number out of range throws `ValueError`, and such an element
/// of a tensor gives NaN.
/// @{

/// Gamma-distributed numbers, of a positive shape parameter `alpha` and scale 1.
Tensor gamma(const Shape& shape, const Operand& alpha, DType dtype = DType::float32,
             const Seed& seed = {});
/// Beta-distributed numbers, of positive `alpha` and `beta`.
Tensor beta(const Shape& shape, const Operand& alpha, const Operand& beta,
            DType dtype = DType::float32, const Seed& seed = {});
/// The numbers of successes in `counts` trials, each of which succeeds with `probabilities`.
Tensor binomial(const Shape& shape, const Operand& counts, const Operand& probabilities,
                DType dtype = DType::float32, const Seed& seed = {});
/// @}

}  // namespace cornu::random
