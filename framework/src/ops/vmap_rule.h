#pragma once

#include <algorithm>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/ops/array.h"

// Helpers for writing an op's vmap rule.

namespace cornu::detail {

/// The size of the batch, given the arguments of a vmap rule.
inline std::int64_t batch_size(Inputs inputs, const Flags& batched) {
  return inputs[std::ranges::find(batched, true) - batched.begin()].dim(0);
}

/// The inputs of a vmap rule, each with the batch's axis.
inline Tensors all_batched(Inputs inputs, const Flags& batched) {
  const std::int64_t count = batch_size(inputs, batched);
  Tensors all;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& x = inputs[i];
    all.push_back(batched[i] ? x : broadcast_to(x, x.shape().inserting(0, count)));
  }
  return all;
}

/// `x` with its first two axes made one.
inline Tensor merge_leading(const Tensor& x) {
  return reshape(x, x.shape().slice(1).with(0, x.dim(0) * x.dim(1)));
}

/// `x` with its first axis split into the first two of `like`.
inline Tensor split_leading(const Tensor& x, const Tensor& like) {
  return reshape(x, like.shape().slice(0, 2) + x.shape().slice(1));
}

/// Batches an op by applying it to each entry, and stacking the outputs.
Tensors apply_to_each(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs);

/// As `apply_to_each`, but as one node of a graph. Only for an op through which no gradient flows.
Tensors run_kernel_on_each(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs);

/// The shapes and dtypes that an op gives for one entry of a batch.
Specs entry_output_specs(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs);

}  // namespace cornu::detail
