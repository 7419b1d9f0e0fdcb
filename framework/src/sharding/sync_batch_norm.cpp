// Batch normalization across processes. It runs the stages of one process with an all-reduce of the
// sums between them, so it gets the same epilogues and batch tiles.

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/internal/tape.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/primitives/batch_norm_stages.h"
#include "ops/primitives/normalization.h"
#include "sharding/collectives.h"

namespace cornu::detail {
namespace {

struct SyncBatchNormAttrs {
  Shard shard;
  double epsilon;

  bool operator==(const SyncBatchNormAttrs&) const = default;
};

std::int64_t rows_of(const Tensor& x) { return x.shape().without(-1).size(); }

Tensor batch_mean(const Tensor& x) {
  return mean_over_shards(mean(x, Ints::range(0, x.rank() - 1)));
}

Tensors plain_sync_batch_norm(Inputs inputs, double epsilon) {
  const Tensor center = batch_mean(inputs[0]);
  const Tensor distance = inputs[0] - center;
  const Tensor variance = batch_mean(square(distance));
  return {distance * (inputs[1] * rsqrt(variance + epsilon)) + inputs[2], center, variance};
}

Tensors forward_stages(Inputs inputs, const Attrs& attrs) {
  const auto& [shard, epsilon] = attrs.as<SyncBatchNormAttrs>();
  const Tensor& x = inputs[0];
  const Tensor sums = weighted_all_reduce(detail::apply(kBatchNormReduce, {x}), *shard.group,
                                          shard.is_padding ? 0 : 1);
  const Tensors found = apply_all(kBatchNormFinalize, Tensors{sums, inputs[1]},
                                  BatchNormAttrs{rows_of(x) / shard.rows * shard.total, epsilon});
  return {detail::apply(kBatchNormElementwise, {x, found[0], found[2], inputs[2]}, EpilogueAttrs()),
          found[0], found[1]};
}

Tensors backward_stages(Inputs in, const Attrs& attrs) {
  const auto& [shard, epsilon] = attrs.as<SyncBatchNormAttrs>();
  const Tensor sums = weighted_all_reduce(
      detail::apply(kBatchNormBackwardReduce, {in[0], in[4], in[2]}), *shard.group, shard.weight());
  const Tensors found = apply_all(kBatchNormBackwardFinalize, Tensors{sums, in[1], in[3]},
                                  BatchNormAttrs{rows_of(in[0]), epsilon});
  return {detail::apply(kBatchNormBackwardElementwise, {in[0], in[4], in[2], found[0]}), found[1],
          found[2]};
}

Specs infer_gradients(Inputs inputs, const Attrs& attrs) {
  return kBatchNormGradient.infer(inputs, attrs);
}

const Op kSyncBatchNormGradient = {
    .name = "normalize_shard_gradient",
    .traits = kEffect,
    .infer = infer_gradients,
    .decompose = backward_stages,
};

Tensors sync_batch_norm_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto& attrs = call.attrs.as<SyncBatchNormAttrs>();
  if (Frame::current().is_observed()) {  // The stages have no derivatives of their own.
    const ShardScope scope(attrs.shard);
    const auto plainly = [&](Inputs inputs) {
      return std::vector{plain_sync_batch_norm(inputs, attrs.epsilon)[0]};
    };
    const std::vector<Tensor> all =
        vector_jacobian_product(plainly, call.inputs, cotangents.first(1), wanted);
    return {all.begin(), all.end()};
  }
  const Tensors operands{call.inputs[0], call.inputs[1], call.outputs[1], call.outputs[2],
                         cotangents[0]};
  return apply_all(kSyncBatchNormGradient, operands, call.attrs);
}

/// As `kBatchNorm`, but no gradient may arrive through the mean or the variance.
const Op kSyncBatchNorm = {
    .name = "normalize_shard",
    .traits = kEffect,
    .infer = [](Inputs inputs, const Attrs& attrs) { return kBatchNorm.infer(inputs, attrs); },
    .vjp = sync_batch_norm_vjp,
    .decompose = forward_stages,
};

}  // namespace

Tensors sync_batch_norm(Inputs inputs, double epsilon) {
  const Tensor& x = inputs[0];
  const Shard& shard = Shard::current();
  const bool has_stages = x.dtype() == DType::float32 && x.size() > 0 &&
                          rows_of(x) % shard.rows == 0 && &backend_for(inputs) == &cpu_backend();
  return has_stages ? apply_all(kSyncBatchNorm, inputs, SyncBatchNormAttrs{shard, epsilon})
                    : plain_sync_batch_norm(inputs, epsilon);
}

}  // namespace cornu::detail
