#pragma once

#include <string_view>

#include "cornu/framework/tensor.h"

/// Tensors across the processes of an MPI job, which are called ranks.
///
///     Tensor a = distribute::broadcast(mine, 1);
///     Tensor total = distribute::all_reduce(matmul(a, mine));
///
/// The first use loads and starts MPI, or throws `UnsupportedError` if cornu was built without it.
/// Call these from one thread at a time. They work in graph functions too, in program order.
///
/// All ranks must call each collective, with tensors of one shape and dtype; otherwise all throw.
/// Gradients are those of the sum of all ranks' targets, so all ranks must take them.
namespace cornu::distribute {

/// This process's number, from 0.
int rank();
/// The number of processes: 1 for a program that no launcher has started.
int size();

/// The "sum", "mean", "min" or "max" of each element over the ranks. The last two have no gradient.
Tensor all_reduce(const Tensor& x, std::string_view reduction = "sum");
/// The `x` of rank `root`. The other ranks' give only the shape and dtype.
Tensor broadcast(const Tensor& x, int root = 0);
/// Each rank's `x`, stacked along a new first axis.
Tensor all_gather(const Tensor& x);

/// Sends `x` to another rank, and may wait until that receives it. No gradient comes back.
void send(const Tensor& x, int to);
/// The next tensor that rank `from` sends here. Throws `TypeError` if it is not of `spec`.
Tensor receive(const TensorSpec& spec, int from);

}  // namespace cornu::distribute
