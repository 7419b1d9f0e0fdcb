#pragma once

#include "cornu/framework/internal/shard.h"
#include "cornu/framework/tensor.h"

// Lets a step on one process's shard of a batch give the results of a step on the whole batch.
//
// Each process takes the mean loss of its own rows. The objective is the mean of those losses,
// weighted by rows, and cotangents leave that weight out. So `mean_over_shards` is its own
// transpose: it both joins statistics and turns the processes' gradients into the objective's.

namespace cornu::detail {

/// @name From a shard to the whole batch
/// Without a current shard, each gives its argument back.
/// @{

/// Turns a mean over this process's rows into that over the batch.
Tensor mean_over_shards(const Tensor& mean);
/// Scales a sum over this process's rows, so that its mean over the shards is the batch's sum.
Tensor scale_to_batch(const Tensor& sum);
/// Turns a sum over this process's rows into that over the batch.
Tensor sum_over_shards(const Tensor& sum);
/// Joins the rows of all processes, without a gradient. A floating-point tensor that has no axis of
/// samples, such as a scalar, is taken for a mean and averaged.
Tensor all_gather_batch(const Tensor& rows);
/// @}

}  // namespace cornu::detail
