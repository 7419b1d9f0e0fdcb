#pragma once

#include "cornu/layers/layer.h"

// Layers that normalize each sample on its own, so they work alike in and out of training.

namespace cornu {

/// Options of `LayerNormalization`.
struct LayerNormalizationOptions {
  Ints axis = -1;                          ///< The axes to normalize over.
  double epsilon = 1e-3;                   ///< Added to the variance.
  bool center = true;                      ///< Whether it learns the offset `beta`.
  bool scale = true;                       ///< Whether it learns the factor `gamma`.
  Initializer beta_initializer = "zeros";  ///< For `beta`.
  Initializer gamma_initializer = "ones";  ///< For `gamma`.
  Regularizer beta_regularizer = {};       ///< For `beta`.
  Regularizer gamma_regularizer = {};      ///< For `gamma`.
  Constraint beta_constraint = {};         ///< For `beta`.
  Constraint gamma_constraint = {};        ///< For `gamma`.
  bool rms_scaling = false;  ///< Only divides by the deviation. Prefer `RMSNormalization`.
};

/// Gives the mean 0 and the variance 1 along some axes, then scales and shifts.
class LayerNormalization : public LayerWith<LayerNormalizationOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit LayerNormalization(const Options& options = {}, const LayerOptions& common = {});

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

  Variable gamma_;
  Variable beta_;
};

/// Options of `GroupNormalization`.
struct GroupNormalizationOptions {
  int groups = 32;                         ///< Divides the channels; -1 for one group each.
  int axis = -1;                           ///< The axis of the channels.
  double epsilon = 1e-3;                   ///< Added to the variance.
  bool center = true;                      ///< Whether it learns the offset `beta`.
  bool scale = true;                       ///< Whether it learns the factor `gamma`.
  Initializer beta_initializer = "zeros";  ///< For `beta`.
  Initializer gamma_initializer = "ones";  ///< For `gamma`.
  Regularizer beta_regularizer = {};       ///< For `beta`.
  Regularizer gamma_regularizer = {};      ///< For `gamma`.
  Constraint beta_constraint = {};         ///< For `beta`.
  Constraint gamma_constraint = {};        ///< For `gamma`.
};

/// Normalizes each group of channels over all positions, then scales and shifts each channel.
class GroupNormalization : public LayerWith<GroupNormalizationOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit GroupNormalization(const Options& options = {}, const LayerOptions& common = {});

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

  Variable gamma_;
  Variable beta_;
};

/// Options of `RMSNormalization`.
struct RMSNormalizationOptions {
  Ints axis = -1;         ///< The axes to normalize over.
  double epsilon = 1e-6;  ///< Added to the mean square.
};

/// Divides by the root of the mean square, then multiplies by the weight `scale`.
class RMSNormalization : public LayerWith<RMSNormalizationOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit RMSNormalization(const Options& options = {}, const LayerOptions& common = {});

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

  Variable scale_;
};

/// Options of `UnitNormalization`.
struct UnitNormalizationOptions {
  Ints axis = -1;  ///< The axes along which the vectors lie.
};

/// Scales vectors to the length 1.
class UnitNormalization : public LayerWith<UnitNormalizationOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit UnitNormalization(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `SpectralNormalization`.
struct SpectralNormalizationOptions {
  Ref<Layer> layer = {};     ///< Required. It has a weight "kernel" or "embeddings".
  int power_iterations = 1;  ///< Steps toward the largest singular value in each call.
};

/// Before each call in training, divides a layer's kernel by its largest singular value.
class SpectralNormalization : public LayerWith<SpectralNormalizationOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit SpectralNormalization(const Options& options, const LayerOptions& common = {});

  /// Its options, with the layer that it holds.
  Config get_config() const override;
  /// The wrapped layer's kernel and then its own weight, as in Keras's files.
  std::vector<TrackedVariable> tracked_variables() const override;

 private:
  void build(const Tree& inputs) override;
  Tensor call(const Tensor& input) override;
  void normalize_kernel();

  Ref<Layer> layer_;
  Variable kernel_;
  Variable vector_u_;
};

}  // namespace cornu
