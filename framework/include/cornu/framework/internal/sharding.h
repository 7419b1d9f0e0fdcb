#pragma once

#include "cornu/framework/internal/shard.h"
#include "cornu/framework/tensor.h"

// A step on one process's part of a batch, with the results of a step on all of it.
//
// Each process takes the mean loss of its own rows, and the objective is the mean of those losses,
// weighted by rows. Cotangents leave that weight out. So one op, `mean_over_shards`, joins
// statistics, is its own transpose, and turns the processes' gradients into the objective's.

namespace cornu::detail {

/// @name From a shard to the whole batch
/// Without a current shard, each gives its argument back.
/// @{

/// Turns a mean over this process's rows into that over the batch.
Tensor mean_over_shards(const Tensor& mean);
/// Scales a sum over this process's rows, so that its mean over the shards is the batch's sum.
Tensor extrapolated(const Tensor& sum);
/// Turns a sum over this process's rows into that over the batch.
Tensor sum_over_shards(const Tensor& sum);
/// The rows of all processes, without a gradient. A floating-point tensor that has no axis of
/// samples, such as a scalar, counts as a mean.
Tensor whole_batch(const Tensor& rows);
/// @}

}  // namespace cornu::detail
