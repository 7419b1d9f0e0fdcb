#pragma once

#include <cstdint>

#include "cornu/framework/internal/op.h"
#include "ops/primitives/epilogue.h"

// Float32 batch normalization, cut where it needs the whole batch. Each direction reduces the rows
// to sums, finalizes those, and then works elementwise. Sums add up over batch tiles and over
// processes.

namespace cornu::detail {

/// The attribute of the two ops that finalize sums.
struct BatchNormAttrs {
  std::int64_t rows;
  double epsilon;

  bool operator==(const BatchNormAttrs&) const = default;
};

/// Sums x and its square for each channel, as float64 of shape (2, channels).
extern const Op kBatchNormReduce;
/// Turns those sums and the scale into the mean, the variance and the gain, which is the scale
/// over the standard deviation.
extern const Op kBatchNormFinalize;
/// The output, from x, the mean, the gain and the offset. Its attribute is `EpilogueAttrs`.
extern const Op kBatchNormElementwise;

/// From x, the output's gradient and the mean: for each channel, the sums of that gradient and of
/// its product with x - mean.
extern const Op kBatchNormBackwardReduce;
/// Turns those sums, the scale and the variance into the coefficients of the last stage, of shape
/// (3, channels), and the gradients of the scale and the offset.
extern const Op kBatchNormBackwardFinalize;
/// The gradient of x, from x, the output's gradient, the mean and those coefficients.
extern const Op kBatchNormBackwardElementwise;

}  // namespace cornu::detail
