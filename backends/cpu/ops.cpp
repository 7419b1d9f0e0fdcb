#include "cpu/ops.h"

#include <algorithm>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/kernels/matmul.h"
#include "ops/primitives/convolution.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/pooling.h"
#include "ops/tiling_rule.h"

namespace cornu::detail::cpu {
namespace {

using base::PoolingPass;

Specs infer_gemm(Inputs inputs, const Attrs& attrs) {
  const auto& gemm = attrs.as<GemmAttrs>();
  const Tensors operands{inputs[0], TensorBody::make(TensorBody::Kind::symbolic, {gemm.b})};
  return gemm.op->infer(operands, gemm.attrs);
}

Specs infer_pack(Inputs, const Attrs& attrs) {
  return {{{attrs.as<PackAttrs>().packer->packed_floats()}}};
}

Specs infer_max_pool_with_argmax(Inputs inputs, const Attrs& attrs) {
  const TensorSpec pooled = pooling_op(PoolingPass::max).infer(inputs, attrs)[0];
  return {pooled, {pooled.shape, DType::uint8}};
}

std::optional<TilingRule> tile_gemm(const Signature& signature) {
  // Rows that repay fetching the weights for each tile.
  constexpr std::int64_t kMinRows = 192;
  const auto& gemm = signature.attrs.as<GemmAttrs>();
  const Shape& a = signature.inputs[0].shape;
  if (gemm.op == &kMatmul) {
    const auto [transpose_a, transpose_b] = gemm.attrs.as<MatmulOptions>();
    if (gemm.b.rank() != 2) return {};
    if (transpose_a) {  // The gradient of some weights, which sums over the batch.
      if (transpose_b || gemm.packed || gemm.epilogue != EpilogueAttrs() || gemm.activation ||
          a.rank() != 2)
        return {};
      return TilingRule{
          .tiles_input = {true, true}, .tiles_output = {false}, .max_tiles = a[0] / kMinSummedRows};
    }
  }
  TilingRule rule = tile_like(signature, a);
  rule.tiles_input[1] = false;
  rule.cuts_samples =
      gemm.op == &kMatmul
          ? !gemm.attrs.as<MatmulOptions>().transpose_a
          : convolution_shape(convolution_pass(*gemm.op), a, gemm.b, gemm.attrs).is_pointwise();
  // A depthwise convolution's weights are too few to matter.
  if (gemm.op == &kMatmul || gemm.b[-2] > 1) {
    const Shape& result = signature.outputs[0].shape;
    rule.max_tiles = std::max(a.without(-1).size(), result.without(-1).size()) / kMinRows;
  }
  return rule;
}

}  // namespace

PlannedGemm plan_gemm(const Shape& a, const GemmAttrs& gemm) {
  if (gemm.op == &kMatmul) {
    base::MatmulShape shape = matmul_shape(a, gemm.b, gemm.attrs.as<MatmulOptions>());
    shape.packed = gemm.packed;
    return {kernels::plan_matmul(base::Type::float32, shape), shape.flops()};
  }
  const base::ConvolutionPass pass = convolution_pass(*gemm.op);
  const base::ConvolutionShape shape = convolution_shape(pass, a, gemm.b, gemm.attrs);
  return {gemm.packed ? kernels::plan_packed_convolution(shape, pass, gemm.method)
                      : kernels::plan_convolution(base::Type::float32, shape, pass),
          shape.flops()};
}

const Op kGemm = {
    .name = "gemm",
    .traits = kCompilerOnly,
    .infer = infer_gemm,
    .tile = tile_gemm,
};

const Op kPackWeights = {.name = "pack_weights", .traits = kCompilerOnly, .infer = infer_pack};

const Op kMaxPoolWithArgmax = {
    .name = "max_pool_with_argmax",
    .traits = kCompilerOnly,
    .infer = infer_max_pool_with_argmax,
    .tile = tile_per_sample,
};

const Op kMaxUnpool = {
    .name = "max_unpool",
    .traits = kCompilerOnly,
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      return {{attrs.as<MaxUnpoolAttrs>().image.inserting(0, inputs[0].dim(0))}};
    },
    .tile = tile_per_sample,
};

const Op kBatchTiles = {.name = "batch_tiles", .traits = kCompilerOnly};

}  // namespace cornu::detail::cpu
