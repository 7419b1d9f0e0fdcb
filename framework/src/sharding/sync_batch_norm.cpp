// Batch normalization across processes. The stages are those of one process, with an exchange of
// the sums between them, so they get the same epilogues and slices.

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/internal/tape.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/primitives/batch_norm_stages.h"
#include "ops/primitives/normalization.h"
#include "sharding/collectives.h"

namespace cornu::detail {
namespace {

struct ShardedAttrs {
  Shard shard;
  double epsilon;

  bool operator==(const ShardedAttrs&) const = default;
};

std::int64_t rows_of(const Tensor& x) { return x.shape().without(-1).size(); }

Tensor batch_mean(const Tensor& x) {
  return mean_over_shards(mean(x, Ints::range(0, x.rank() - 1)));
}

Tensors normalize_plainly(Inputs inputs, double epsilon) {
  const Tensor center = batch_mean(inputs[0]);
  const Tensor distance = inputs[0] - center;
  const Tensor variance = batch_mean(square(distance));
  return {distance * (inputs[1] * rsqrt(variance + epsilon)) + inputs[2], center, variance};
}

Tensors forward_stages(Inputs inputs, const Attrs& attrs) {
  const auto& [shard, epsilon] = attrs.as<ShardedAttrs>();
  const Tensor& x = inputs[0];
  const Tensor sums =
      weighted_sum(detail::apply(kBatchNormReduce, {x}), *shard.group, shard.is_filler ? 0 : 1);
  const Tensors found = apply_all(kBatchNormFinalize, Tensors{sums, inputs[1]},
                                  BatchNormAttrs{rows_of(x) / shard.rows * shard.total, epsilon});
  return {detail::apply(kBatchNormElementwise, {x, found[0], found[2], inputs[2]}, EpilogueAttrs()),
          found[0], found[1]};
}

Tensors backward_stages(Inputs in, const Attrs& attrs) {
  const auto& [shard, epsilon] = attrs.as<ShardedAttrs>();
  const Tensor sums = weighted_sum(detail::apply(kBatchNormBackwardReduce, {in[0], in[4], in[2]}),
                                   *shard.group, shard.weight());
  const Tensors found = apply_all(kBatchNormBackwardFinalize, Tensors{sums, in[1], in[3]},
                                  BatchNormAttrs{rows_of(in[0]), epsilon});
  return {detail::apply(kBatchNormBackwardElementwise, {in[0], in[4], in[2], found[0]}), found[1],
          found[2]};
}

Specs infer_gradients(Inputs inputs, const Attrs& attrs) {
  return kNormalizeBatchGradient.infer(inputs, attrs);
}

const Op kNormalizeShardGradient = {
    .name = "normalize_shard_gradient",
    .traits = kEffect,
    .infer = infer_gradients,
    .decompose = backward_stages,
};

Tensors sync_batch_norm_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto& attrs = call.attrs.as<ShardedAttrs>();
  if (Frame::current().is_observed()) {  // The stages have no derivatives of their own.
    const ShardScope scope(attrs.shard);
    const auto plainly = [&](Inputs inputs) {
      return std::vector{normalize_plainly(inputs, attrs.epsilon)[0]};
    };
    const std::vector<Tensor> all =
        vector_jacobian_product(plainly, call.inputs, cotangents.first(1), wanted);
    return {all.begin(), all.end()};
  }
  const Tensors operands{call.inputs[0], call.inputs[1], call.outputs[1], call.outputs[2],
                         cotangents[0]};
  return apply_all(kNormalizeShardGradient, operands, call.attrs);
}

/// No gradient may arrive through the statistics.
const Op kNormalizeShard = {
    .name = "normalize_shard",
    .traits = kEffect,
    .infer = [](Inputs inputs, const Attrs& attrs) { return kNormalizeBatch.infer(inputs, attrs); },
    .vjp = sync_batch_norm_vjp,
    .decompose = forward_stages,
};

}  // namespace

Tensors normalize_shard(Inputs inputs, double epsilon) {
  const Tensor& x = inputs[0];
  const Shard& shard = Shard::current();
  const bool has_stages = x.dtype() == DType::float32 && x.size() > 0 &&
                          rows_of(x) % shard.rows == 0 && &backend_for(inputs) == &cpu_backend();
  return has_stages ? apply_all(kNormalizeShard, inputs, ShardedAttrs{shard, epsilon})
                    : normalize_plainly(inputs, epsilon);
}

}  // namespace cornu::detail
