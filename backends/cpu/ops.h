#pragma once

#include <optional>

#include "cornu/framework/internal/kernel.h"
#include "cornu/kernels/convolution.h"

// The float32 ops that only the rewrites make.

namespace cornu::detail {

/// Which steps of a `kernels::Epilogue` a node has. Their arrays are its last inputs, in order.
struct Finish {
  bool bias = false;
  bool scale = false;
  bool divides = false;
  bool shift = false;
  bool residual = false;
  float low = -kernels::Epilogue::kInfinity;
  float high = kernels::Epilogue::kInfinity;
  bool gate = false;
  std::optional<float> gate_high = {};

  bool operator==(const Finish&) const = default;

  bool clamps() const { return kernels::Epilogue{.low = low, .high = high}.clamps(); }
};

/// The attribute of `kProduct`.
struct ProductAttrs {
  const Op* op = nullptr;  ///< `kMatmul`, or one of `kConvolutions`.
  Attrs attrs = {};        ///< That op's.
  Shape b = {};            ///< Of the right operand, before any packing.
  bool packed = false;
  kernels::ConvolutionMethod method = kernels::ConvolutionMethod::direct;  ///< If packed.
  Finish finish = {};

  bool operator==(const ProductAttrs&) const = default;
};

/// A product of (a, b) with an epilogue.
extern const Op kProduct;

/// The attribute of `kPack`.
struct PackAttrs {
  ProductAttrs product;
  Shape a;

  bool operator==(const PackAttrs&) const = default;
};

/// Lays the right operand out for a `kProduct`, whatever its batch. The result is empty if that
/// product has no layout of its own.
extern const Op kPack;

/// The attribute of the two stages of batch normalization that work on sums.
struct BatchAttrs {
  std::int64_t rows;
  double epsilon;

  bool operator==(const BatchAttrs&) const = default;
};

/// @name Batch normalization, cut where it waits for the whole batch
/// The stages of `kernels::BatchNormalization`, with its arguments.
/// @{
extern const Op kSumMoments;      ///< (x) gives sums.
extern const Op kFindStatistics;  ///< (sums, scale) gives (mean, variance, gain).
extern const Op kScaleChannels;   ///< (x, mean, gain, offset), with a `Finish`.
extern const Op kSumSlopes;       ///< (x, slope, mean) gives sums.
extern const Op kFindFactors;     ///< (sums, scale, variance) gives (factors, two gradients).
extern const Op kProjectSlopes;   ///< (x, slope, mean, factors) gives the gradient of x.
/// @}

/// Max pooling of (x), with its attributes, that also notes which tap won in each window.
extern const Op kPoolWinners;

/// The attribute of `kRouteToWinners`.
struct RouteAttrs {
  Attrs pooling;
  Shape image;  ///< The input's shape, less the batch.

  bool operator==(const RouteAttrs&) const = default;
};

/// The gradient of max pooling from (winners, slope), which spares keeping the input.
extern const Op kRouteToWinners;

}  // namespace cornu::detail
