#pragma once

#include "cornu/framework/tensor.h"

// Sample weights and masks, as factors of per-sample values.

namespace cornu::detail {

/// `sample_weight` as `dtype`, with axes of size 1 appended or dropped to broadcast to `shape`.
/// Undefined stays undefined.
Tensor weights_for(const Tensor& sample_weight, const Shape& shape, DType dtype);

/// The same for a mask. If that has more axes than `shape`, a sample counts where any of its steps
/// does.
Tensor mask_weights_for(const Tensor& mask, const Shape& shape, DType dtype);

/// a * b, where an undefined factor is 1.
Tensor times(const Tensor& a, const Tensor& b);

}  // namespace cornu::detail
