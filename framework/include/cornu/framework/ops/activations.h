#pragma once

#include "cornu/framework/tensor.h"

namespace cornu {

/// max(x, 0).
Tensor relu(const Tensor& x);
/// min(max(x, 0), 6).
Tensor relu6(const Tensor& x);
/// x where it is positive, and `negative_slope` * x elsewhere.
Tensor leaky_relu(const Tensor& x, double negative_slope = 0.2);
/// x where it is positive, and `alpha` * (exp(x) - 1) elsewhere.
Tensor elu(const Tensor& x, double alpha = 1.0);
/// x where it is positive, and `alpha` * (exp(x / `alpha`) - 1) elsewhere.
Tensor celu(const Tensor& x, double alpha = 1.0);
/// The scaled `elu` of self-normalizing networks.
Tensor selu(const Tensor& x);
/// x times the normal distribution function of x, or its tanh approximation. As in Keras, the
/// activation named "gelu" is the exact one.
Tensor gelu(const Tensor& x, bool approximate = true);
/// 1 / (1 + exp(-x)).
Tensor sigmoid(const Tensor& x);
/// log(sigmoid(x)).
Tensor log_sigmoid(const Tensor& x);
/// relu6(x + 3) / 6.
Tensor hard_sigmoid(const Tensor& x);
/// x * sigmoid(x), also known as swish.
Tensor silu(const Tensor& x);
/// x * hard_sigmoid(x).
Tensor hard_silu(const Tensor& x);
/// log(1 + exp(x)).
Tensor softplus(const Tensor& x);
/// x / (1 + |x|).
Tensor softsign(const Tensor& x);
/// x * tanh(softplus(x)).
Tensor mish(const Tensor& x);
/// x limited to [-1, 1].
Tensor hard_tanh(const Tensor& x);
/// x - tanh(x).
Tensor tanh_shrink(const Tensor& x);
/// x where |x| exceeds `threshold`, and 0 elsewhere.
Tensor hard_shrink(const Tensor& x, double threshold = 0.5);
/// x moved toward 0 by `threshold`, but not past it.
Tensor soft_shrink(const Tensor& x, double threshold = 0.5);
/// x where it exceeds `threshold`, and `default_value` elsewhere.
Tensor threshold(const Tensor& x, double threshold, double default_value);
/// 0 below -1, x above 1, and (x + 1)^2 / 4 between.
Tensor sparse_plus(const Tensor& x);
/// (x + 1) / 2, limited to [0, 1].
Tensor sparse_sigmoid(const Tensor& x);
/// (x + sqrt(x^2 + b)) / 2.
Tensor squareplus(const Tensor& x, double b = 4);
/// The first half along `axis` times the sigmoid of the second.
Tensor glu(const Tensor& x, int axis = -1);
/// The nearest point with non-negative entries that sum to 1 along `axis`.
Tensor sparsemax(const Tensor& x, int axis = -1);

}  // namespace cornu
