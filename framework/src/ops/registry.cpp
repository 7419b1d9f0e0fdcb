#include "ops/registry.h"

#include <vector>

#include "cornu/framework/internal/trace.h"
#include "ops/composites/composite.h"
#include "ops/primitives/array.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/bitcast.h"
#include "ops/primitives/convolution.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/for_each.h"
#include "ops/primitives/indexing.h"
#include "ops/primitives/linalg/linalg.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/normalization.h"
#include "ops/primitives/numerics/numerics.h"
#include "ops/primitives/pooling.h"
#include "ops/primitives/random.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/rnn.h"
#include "ops/primitives/scan.h"
#include "ops/primitives/softmax.h"
#include "ops/primitives/updates.h"

namespace cornu::detail {
namespace {

std::vector<const Op*> list_ops() {
  // clang-format off
  std::vector<const Op*> ops = {
      &kIdentity, &kStopGradient, &kOptimizationBarrier, &kComposite, &kForEach,
      &kCast, &kBitcast, &kRandom, &kPermutation, &kAdamUpdate, &kMomentumUpdate,
      &kReshape, &kBroadcastTo, &kTranspose, &kSlice, &kPad, &kConcatenate, &kSplit,
      &kGather, &kScatterAdd, &kScatterUpdate, &kArgsort,
      &kSum, &kMean, &kProd, &kMax, &kMin, &kArgmax, &kArgmin, &kCumsum, &kLinearScan,
      &kMatmul, &kAttention, &kAttentionGradient, &kRnn, &kRnnGradient,
      &kSolve, &kPinv, &kLu, &kCholesky, &kQr, &kEigh, &kEig, &kSvd, &kFft, &kSpecial, &kBeamSearch,
      &kBatchNorm, &kBatchNormGradient, &kLayerNorm, &kLayerNormGradient,
      &kSoftmax, &kLogSoftmax, &kSoftmaxGradient, &kCrossentropy, &kCrossentropyGradient,
  };
  // clang-format on
  for (const std::span<const Op> family : {elementwise_ops(), {kConvolutions}, {kPoolings}}) {
    for (const Op& op : family) ops.push_back(&op);
  }
  return ops;
}

}  // namespace

std::span<const Op* const> all_ops() {
  static const std::vector<const Op*> ops = list_ops();
  return ops;
}

}  // namespace cornu::detail
