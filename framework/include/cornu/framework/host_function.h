#pragma once

#include <functional>
#include <vector>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Ordinary C++ on tensors that have values.
using HostCode = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs)>;

/// Gives a gradient for each input, given one for each output. It may leave some undefined.
using HostGradient = std::function<std::vector<Tensor>(
    const std::vector<Tensor>& inputs, const std::vector<Tensor>& output_gradients)>;

/// Runs `code` on the values of `inputs`: at once, or in a graph function at each replay, in
/// program order with other such calls and even if nothing uses its outputs. They must match
/// `outputs`.
///
///     host_function([](const std::vector<Tensor>& in) {
///       std::cout << in[0] << '\n';
///       return std::vector<Tensor>();
///     }, {loss});
///
/// The graph keeps `code`, so capture by value what may not outlive it. Pass the graph's variables
/// among the inputs: while it runs, `code` must not use them directly.
std::vector<Tensor> host_function(HostCode code, const std::vector<Tensor>& inputs,
                                  const std::vector<TensorSpec>& outputs = {},
                                  HostGradient gradient = {});

}  // namespace cornu
