#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Options of `BatchNormalization`.
struct BatchNormalizationOptions {
  int axis = -1;                                     ///< The axis of the channels.
  double momentum = 0.99;                            ///< The decay of the moving statistics.
  double epsilon = 1e-3;                             ///< Added to the variance.
  bool center = true;                                ///< Whether there is a `beta`.
  bool scale = true;                                 ///< Whether there is a `gamma`.
  Initializer beta_initializer = "zeros";            ///< The first value of `beta`.
  Initializer gamma_initializer = "ones";            ///< The first value of `gamma`.
  Initializer moving_mean_initializer = "zeros";     ///< The first value of the moving mean.
  Initializer moving_variance_initializer = "ones";  ///< The first value of the variance.
  Regularizer beta_regularizer = {};                 ///< The penalty for `beta`.
  Regularizer gamma_regularizer = {};                ///< The penalty for `gamma`.
  Constraint beta_constraint = {};                   ///< Projects `beta` after each update.
  Constraint gamma_constraint = {};                  ///< Projects `gamma` after each update.
};

/// Gives each channel the mean `beta` and the standard deviation `gamma`.
///
/// In training it uses the statistics of the batch, without its masked steps, and updates its
/// moving statistics. Otherwise, and whenever it is frozen, it uses the moving statistics. It
/// computes in 32 bits or more.
class BatchNormalization : public LayerWith<BatchNormalizationOptions> {
 public:
  /// Throws `ValueError` if `epsilon` is negative or `momentum` outside [0, 1].
  explicit BatchNormalization(const Options& options = {}, const LayerOptions& common = {});

  /// The mean that it uses outside training; undefined until the layer is built.
  const Variable& moving_mean() const { return moving_mean_; }
  /// The variance, likewise.
  const Variable& moving_variance() const { return moving_variance_; }

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

  Variable gamma_;
  Variable beta_;
  Variable moving_mean_;
  Variable moving_variance_;
};

}  // namespace cornu
