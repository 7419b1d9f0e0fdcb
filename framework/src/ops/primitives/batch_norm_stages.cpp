#include "ops/primitives/batch_norm_stages.h"

#include "cornu/framework/internal/shape_rules.h"
#include "ops/tiling_rule.h"

namespace cornu::detail {
namespace {

Specs infer_sums(Inputs inputs, const Attrs&) { return {{{2, inputs[0].dim(-1)}, DType::float64}}; }

/// `Op::tile` of a stage whose first `kLarge` inputs have the rows, and the others the channels.
template <std::size_t kLarge, bool kReduces>
std::optional<TilingRule> tile_stage(const Signature& signature) {
  if (signature.inputs[0].shape.rank() < 2) return {};
  TilingRule rule{.tiles_output = {!kReduces}, .cuts_samples = true};
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) rule.tiles_input.push_back(i < kLarge);
  return rule;
}

}  // namespace

const Op kBatchNormReduce = {
    .name = "batch_norm_reduce",
    .traits = kCompilerOnly,
    .infer = infer_sums,
    .tile = tile_stage<1, true>,
};

const Op kBatchNormFinalize = {
    .name = "batch_norm_finalize",
    .traits = kCompilerOnly,
    .infer = [](Inputs inputs, const Attrs&) { return Specs(3, inputs[1].spec()); },
};

const Op kBatchNormElementwise = {
    .name = "batch_norm_elementwise",
    .traits = kCompilerOnly,
    .infer = like_first,
    .tile = tile_per_row,
};

const Op kBatchNormBackwardReduce = {
    .name = "batch_norm_backward_reduce",
    .traits = kCompilerOnly,
    .infer = infer_sums,
    .tile = tile_stage<2, true>,
};

const Op kBatchNormBackwardFinalize = {
    .name = "batch_norm_backward_finalize",
    .traits = kCompilerOnly,
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      return {{{3, inputs[1].size()}}, inputs[1].spec(), inputs[1].spec()};
    },
};

const Op kBatchNormBackwardElementwise = {
    .name = "batch_norm_backward_elementwise",
    .traits = kCompilerOnly,
    .infer = like_first,
    .tile = tile_stage<2, false>,
};

}  // namespace cornu::detail
