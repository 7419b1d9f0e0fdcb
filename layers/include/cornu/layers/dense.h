#pragma once

#include "cornu/layers/layer.h"

namespace cornu {

/// Options of `Dense`.
struct DenseOptions {
  std::int64_t units = 0;                             ///< The size of the output; required.
  ActivationFunction activation = {};                 ///< Applied last.
  bool use_bias = true;                               ///< Whether there is a bias.
  Initializer kernel_initializer = "glorot_uniform";  ///< The kernel's first value.
  Initializer bias_initializer = "zeros";             ///< The bias's first value.
  Regularizer kernel_regularizer = {};                ///< The kernel's penalty.
  Regularizer bias_regularizer = {};                  ///< The bias's penalty.
  Constraint kernel_constraint = {};                  ///< Projects the kernel after each update.
  Constraint bias_constraint = {};                    ///< Projects the bias after each update.
};

/// activation(matmul(x, kernel) + bias).
///
/// Input: (batch, ..., features). Output: (batch, ..., units).
class Dense : public LayerWith<DenseOptions> {
 public:
  /// Throws `ValueError` unless `units` is positive.
  explicit Dense(const Options& options, const LayerOptions& common = {});

  /// (features, units); undefined until the layer is built.
  const Variable& kernel() const { return kernel_; }
  /// (units,); undefined until the layer is built, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

 private:
  Variable kernel_;
  Variable bias_;
};

/// Options of `TernaryDense`.
struct TernaryDenseOptions {
  std::int64_t units = 0;  ///< The size of the output; required.
  /// Weights of at most this magnitude count as 0. By default it is half of their mean magnitude,
  /// and that mean scales the product.
  std::optional<double> threshold = {};
  ActivationFunction activation = {};                 ///< Applied last.
  bool use_bias = true;                               ///< Whether there is a bias.
  Initializer kernel_initializer = "glorot_uniform";  ///< The kernel's first value.
  Initializer bias_initializer = "zeros";             ///< The bias's first value.
  Regularizer kernel_regularizer = {};                ///< The kernel's penalty.
  Regularizer bias_regularizer = {};                  ///< The bias's penalty.
  Constraint kernel_constraint = {};                  ///< Projects the kernel after each update.
  Constraint bias_constraint = {};                    ///< Projects the bias after each update.
};

/// `Dense` with its kernel rounded to -1, 0 and 1, as in BitNet b1.58. The stored kernel is real,
/// and gradients pass straight through the rounding.
class TernaryDense : public LayerWith<TernaryDenseOptions> {
 public:
  /// Throws `ValueError` unless `units` is positive and `threshold` is at least 0.
  explicit TernaryDense(const Options& options, const LayerOptions& common = {});

  /// (features, units), before rounding; undefined until the layer is built.
  const Variable& kernel() const { return kernel_; }
  /// (units,); undefined until the layer is built, and without `use_bias`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

 private:
  Variable kernel_;
  Variable bias_;
};

/// Options of `EinsumDense`.
struct EinsumDenseOptions {
  std::string equation = {};  ///< From the input and the kernel to the output: "abc,cd->abd".
  /// Without the batch axis and those of a leading "..."; sizes that the input gives may be
  /// unknown.
  Shape output_shape = {};
  ActivationFunction activation = {};                 ///< Applied last.
  std::optional<std::string> bias_axes = {};          ///< The output's letters that have a bias.
  Initializer kernel_initializer = "glorot_uniform";  ///< The kernel's first value.
  Initializer bias_initializer = "zeros";             ///< The bias's first value.
  Regularizer kernel_regularizer = {};                ///< The kernel's penalty.
  Regularizer bias_regularizer = {};                  ///< The bias's penalty.
  Constraint kernel_constraint = {};                  ///< Projects the kernel after each update.
  Constraint bias_constraint = {};                    ///< Projects the bias after each update.
};

/// activation(einsum(equation, x, kernel) + bias), with weights shaped by the equation.
class EinsumDense : public LayerWith<EinsumDenseOptions> {
 public:
  /// Throws `ValueError` unless the equation has two operands and a result.
  explicit EinsumDense(const Options& options, const LayerOptions& common = {});

  /// Undefined until the layer is built.
  const Variable& kernel() const { return kernel_; }
  /// Undefined until the layer is built, and without `bias_axes`.
  const Variable& bias() const { return bias_; }

 protected:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

 private:
  Variable kernel_;
  Variable bias_;
};

}  // namespace cornu
