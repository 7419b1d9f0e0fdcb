#pragma once

#include <memory>
#include <optional>

#include "cornu/framework/internal/graph.h"
#include "cornu/kernels/convolution.h"
#include "ops/primitives/epilogue.h"

// The float32 ops that only the CPU's passes make.

namespace cornu::detail::cpu {

/// The attribute of `kGemm`.
struct GemmAttrs {
  const Op* op = nullptr;  ///< `kMatmul`, or one of `kConvolutions`.
  Attrs attrs = {};        ///< That op's.
  Shape b = {};            ///< Of the right operand, before any packing.
  bool packed = false;
  kernels::ConvolutionMethod method = kernels::ConvolutionMethod::direct;  ///< If packed.
  EpilogueAttrs epilogue = {};

  bool operator==(const GemmAttrs&) const = default;
};

/// A product of (a, b) with an epilogue.
extern const Op kGemm;

/// The kernel of a `kGemm`, and its arithmetic.
struct PlannedGemm {
  std::shared_ptr<const kernels::Gemm> plan;
  double flops;
};

/// Plans a `kGemm` whose left operand has the shape `a`.
PlannedGemm plan_gemm(const Shape& a, const GemmAttrs& gemm);

/// The attribute of `kPackWeights`.
struct PackAttrs {
  GemmAttrs gemm;
  Shape a;

  bool operator==(const PackAttrs&) const = default;
};

/// Lays the right operand out for a `kGemm`, whatever its batch. The result is empty if that
/// product has no layout of its own.
extern const Op kPackWeights;

/// Lays a recurrent kernel out for the forward pass. Its attribute is the `base::Cell`.
extern const Op kPackRecurrentWeights;

/// Max pooling of (x), with its attributes, that also notes which tap won in each window.
extern const Op kMaxPoolWithArgmax;

/// The attribute of `kMaxUnpool`.
struct MaxUnpoolAttrs {
  Attrs pooling;
  Shape image;  ///< The input's shape, less the batch.

  bool operator==(const MaxUnpoolAttrs&) const = default;
};

/// The gradient of max pooling from (winners, grad), which spares keeping the input.
extern const Op kMaxUnpool;

/// The attribute of `kBatchTiles`.
struct BatchTilesAttrs {
  /// The work on one slice. Its inputs and outputs that are smaller than the node's are slices of
  /// those along the first axis. Other inputs are shared, and other outputs add up over the slices.
  std::shared_ptr<const Graph> body;
  std::int64_t count;

  bool operator==(const BatchTilesAttrs&) const = default;
};

/// Runs a graph on one slice of the batch after another, each on one thread, so that what passes
/// between its nodes stays in that core's cache.
extern const Op kBatchTiles;

}  // namespace cornu::detail::cpu
