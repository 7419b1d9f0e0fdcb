#pragma once

#include <memory>
#include <optional>

#include "cornu/base/elementwise.h"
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
  std::optional<base::Function> activation = {};  ///< A unary function that follows the epilogue.

  bool operator==(const GemmAttrs&) const = default;
};

/// A matmul or convolution of (a, b), with a fused epilogue whose arrays are the further inputs.
extern const Op kGemm;

/// The kernel of a `kGemm`, and its FLOP count.
struct PlannedGemm {
  std::shared_ptr<const kernels::Gemm> plan;
  double flops;
};

/// Plans a `kGemm` whose left operand has the shape `a`.
PlannedGemm plan_gemm(const Shape& a, const GemmAttrs& gemm);

/// The attribute of `kPackWeights`.
struct PackAttrs {
  std::shared_ptr<const kernels::Packer> packer;

  bool operator==(const PackAttrs& other) const {
    return packer->packed_layout() == other.packer->packed_layout();
  }
};

/// Prepacks the right operand of a `kGemm`, or a recurrence's weights, for any batch size.
extern const Op kPackWeights;

/// Max pooling that also gives each window's argmax, as a byte. It has max pooling's attributes.
extern const Op kMaxPoolWithArgmax;

/// The attribute of `kMaxUnpool`.
struct MaxUnpoolAttrs {
  Attrs pooling;
  Shape image;  ///< The input's shape, less the batch.

  bool operator==(const MaxUnpoolAttrs&) const = default;
};

/// The gradient of max pooling from (argmax, grad), so that the pooling's input need not be kept.
extern const Op kMaxUnpool;

/// The attribute of `kBatchTiles`.
struct BatchTilesAttrs {
  /// The work on one tile. Its inputs and outputs that are smaller than the node's are tiles of
  /// those: some samples, or a band of one. Other inputs are shared, and other outputs are summed
  /// over the tiles.
  std::shared_ptr<const Graph> body;
  std::int64_t count;  ///< How many tiles.

  bool operator==(const BatchTilesAttrs&) const = default;
};

/// Runs a subgraph on one tile of the batch at a time, each on one thread, so that its intermediate
/// values stay in that core's cache.
extern const Op kBatchTiles;

}  // namespace cornu::detail::cpu
