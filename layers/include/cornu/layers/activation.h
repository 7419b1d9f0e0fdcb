#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Options of `Activation`.
struct ActivationOptions {
  ActivationFunction activation = {};  ///< A name, such as "relu", or any callable.
};

/// Applies an activation.
class Activation : public LayerWith<ActivationOptions> {
 public:
  /// Keeps `options`.
  explicit Activation(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `ReLU`.
struct ReLUOptions {
  std::optional<double> max_value = {};  ///< The largest output.
  double negative_slope = 0;             ///< The slope below the threshold.
  double threshold = 0;  ///< Up to here the output is `negative_slope` * (x - `threshold`).
};

/// max(x, 0), or with options a leaky, capped or thresholded form of it.
class ReLU : public LayerWith<ReLUOptions> {
 public:
  /// Throws `ValueError` if an option is negative.
  explicit ReLU(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `LeakyReLU`.
struct LeakyReLUOptions {
  double negative_slope = 0.3;  ///< The slope below zero.
};

/// x where it is positive, and `negative_slope` * x elsewhere.
class LeakyReLU : public LayerWith<LeakyReLUOptions> {
 public:
  /// Throws `ValueError` if an option is negative.
  explicit LeakyReLU(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `PReLU`.
struct PReLUOptions {
  Initializer alpha_initializer = "zeros";  ///< The first value of the slopes.
  Regularizer alpha_regularizer = {};       ///< The penalty for the slopes.
  Constraint alpha_constraint = {};         ///< Projects the slopes after each update.
  Ints shared_axes = {};                    ///< Axes, from 1, along which the slope is the same.
};

/// A `LeakyReLU` that learns a slope, `alpha`, for each element of a sample.
class PReLU : public LayerWith<PReLUOptions> {
 public:
  /// Keeps `options`.
  explicit PReLU(const Options& options = {}, const LayerOptions& common = {});

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

  Variable alpha_;
};

/// Options of `ELU`.
struct ELUOptions {
  double alpha = 1.0;  ///< For very negative inputs, the output tends to -`alpha`.
};

/// x where it is positive, and `alpha` * (exp(x) - 1) elsewhere.
class ELU : public LayerWith<ELUOptions> {
 public:
  /// Keeps `options`.
  explicit ELU(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `Softmax`.
struct SoftmaxOptions {
  Ints axis = -1;  ///< The axes over which the probabilities sum to 1.
  /// How masked scores are treated. "exclude" gives them the probability 0. The other two follow
  /// older releases of Keras, where a fully masked row still sums to 1: "replace" sets masked
  /// scores to -1e9, and "add" lowers them by 1e9.
  std::string mask_mode = "exclude";
};

/// Turns scores into probabilities. Where a mask that broadcasts to the input is false, they are 0.
class Softmax : public LayerWith<SoftmaxOptions> {
 public:
  /// Throws `ValueError` for an unknown `mask_mode`.
  explicit Softmax(const Options& options = {}, const LayerOptions& common = {});

  Config get_config() const override;

 private:
  Tensor call(const Tensor& input) override;
};

}  // namespace cornu
