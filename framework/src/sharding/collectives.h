#pragma once

#include "cornu/framework/internal/op.h"
#include "cornu/framework/internal/sharding.h"

namespace cornu::detail {

/// `x` in a dtype of at least 32 bits, which a `Communicator` can sum.
Tensor as_reducible(const Tensor& x);

/// `as_reducible(x)` times `weight`. A weight of 0 gives zeros, even for NaN. The gradient passes
/// unscaled.
Tensor scale_shard(const Tensor& x, double weight);

/// The sum over the processes of each one's `weight` times its `x`.
Tensor weighted_all_reduce(const Tensor& x, ProcessGroup& group, double weight);

/// Where the current shard's tensor, of shape `local`, begins along each axis of the whole batch's,
/// of shape `global`.
Ints shard_offsets(const Shape& global, const Shape& local);

/// `kBatchNorm` on the current shard, with the statistics of the whole batch.
Tensors sync_batch_norm(Inputs inputs, double epsilon);

}  // namespace cornu::detail
