#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Limits on the corrections of batch renormalization, which scale by r and shift by d.
struct RenormClipping {
  std::optional<double> rmin = {};  ///< The least r.
  std::optional<double> rmax = {};  ///< The largest r.
  std::optional<double> dmax = {};  ///< The largest magnitude of d.
};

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
  /// Batch renormalization: in training, corrects the batch's statistics toward moving ones.
  bool renorm = false;
  RenormClipping renorm_clipping = {};  ///< Limits those corrections.
  double renorm_momentum = 0.99;        ///< The decay of the statistics that they aim at.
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

  Config get_config() const override;

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;
  /// Corrects `normalized`, which came from these statistics, and updates the moving ones.
  Tensor renormalize(const Tensor& normalized, const Tensor& mean, const Tensor& variance) const;

  Variable gamma_;
  Variable beta_;
  Variable moving_mean_;
  Variable moving_variance_;
  Variable moving_stddev_;  // These three exist only with `renorm`.
  Variable renorm_mean_;
  Variable renorm_stddev_;
};

}  // namespace cornu
