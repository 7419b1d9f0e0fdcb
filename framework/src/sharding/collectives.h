#pragma once

#include "cornu/framework/internal/op.h"
#include "cornu/framework/internal/sharding.h"

namespace cornu::detail {

/// `x` in a dtype that links can sum.
Tensor widened(const Tensor& x);

/// `x`, widened, times `weight`. A weight of 0 gives zeros, whatever the numbers are.
Tensor weighed(const Tensor& x, double weight);

/// The sum over the processes of each one's `weight` times its `x`.
Tensor weighted_sum(const Tensor& x, ProcessGroup& group, double weight);

/// Along each axis, where the current shard's tensor of shape `own` begins within the batch's.
Ints start_within(const Shape& whole, const Shape& own);

/// `kNormalizeBatch` with the statistics of the whole batch, of which x is the current shard.
Tensors normalize_shard(Inputs inputs, double epsilon);

}  // namespace cornu::detail
