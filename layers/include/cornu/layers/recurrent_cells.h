#pragma once

#include <memory>

#include "cornu/layers/rnn.h"

namespace cornu {
namespace detail {
struct CellInputs;
struct GatedCellSettings;
}  // namespace detail

/// The base of the built-in cells. Their weights have one block of `units` columns for each gate.
class GatedCell : public RNNCell {
 public:
  /// (features, gates * units); undefined until the cell is built.
  const Variable& kernel() const { return kernel_; }
  /// (units, gates * units); undefined until the cell is built.
  const Variable& recurrent_kernel() const { return recurrent_kernel_; }
  /// (gates * units,), or two rows of that with `reset_after`; undefined without `use_bias`.
  const Variable& bias() const { return bias_; }

  /// Zeros.
  Tree get_initial_state(const Shape& input) const override;

 protected:
  /// For the library's own cells.
  GatedCell(const detail::GatedCellSettings& settings, const LayerOptions& common);

 private:
  using RNNCell::build;
  void build(const Shape& input) final;
  CellResult step(const Tensor& input, const Tree& states) final;
  CellResult run(const Tensor& sequences, const Tree& states, const detail::CellRun& how) final;
  detail::CellInputs inputs_of(const Tensor& sequences) const;
  Tensor dropout_factors(const Shape& shape, double rate) const;

  std::shared_ptr<const detail::GatedCellSettings> settings_;
  Variable kernel_;
  Variable recurrent_kernel_;
  Variable bias_;
  SeedGenerator seeds_;
};

/// Options of `SimpleRNNCell`.
struct SimpleRNNCellOptions {
  std::int64_t units = 0;                  ///< The size of the output and of each state; required.
  ActivationFunction activation = "tanh";  ///< Of the candidate state.
  bool use_bias = true;                    ///< Whether there is a bias.
  Initializer kernel_initializer = "glorot_uniform";  ///< The kernel's first value.
  Initializer recurrent_initializer = "orthogonal";   ///< The recurrent kernel's first value.
  Initializer bias_initializer = "zeros";             ///< The bias's first value.
  Regularizer kernel_regularizer = {};                ///< The kernel's penalty.
  Regularizer recurrent_regularizer = {};             ///< The recurrent kernel's penalty.
  Regularizer bias_regularizer = {};                  ///< The bias's penalty.
  Constraint kernel_constraint = {};                  ///< Projects the kernel after each update.
  Constraint recurrent_constraint = {};               ///< Likewise the recurrent kernel.
  Constraint bias_constraint = {};                    ///< Likewise the bias.
  double dropout = 0;                     ///< The share of inputs to drop, the same at each step.
  double recurrent_dropout = 0;           ///< Likewise of the previous output.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
};

/// h = activation(x * kernel + h * recurrent_kernel + bias). States: {h}.
class SimpleRNNCell : public GatedCell {
 public:
  using Options = SimpleRNNCellOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless `units` is positive and the rates are from 0 to 1.
  explicit SimpleRNNCell(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// Options of `LSTMCell`.
struct LSTMCellOptions {
  std::int64_t units = 0;                  ///< The size of the output and of each state; required.
  ActivationFunction activation = "tanh";  ///< Of the candidate state.
  ActivationFunction recurrent_activation = "sigmoid";  ///< Of the gates.
  bool use_bias = true;                                 ///< Whether there is a bias.
  Initializer kernel_initializer = "glorot_uniform";    ///< The kernel's first value.
  Initializer recurrent_initializer = "orthogonal";     ///< The recurrent kernel's first value.
  Initializer bias_initializer = "zeros";               ///< The bias's first value.
  bool unit_forget_bias = true;                         ///< Starts the forget gate's bias at 1.
  Regularizer kernel_regularizer = {};                  ///< The kernel's penalty.
  Regularizer recurrent_regularizer = {};               ///< The recurrent kernel's penalty.
  Regularizer bias_regularizer = {};                    ///< The bias's penalty.
  Constraint kernel_constraint = {};                    ///< Projects the kernel after each update.
  Constraint recurrent_constraint = {};                 ///< Likewise the recurrent kernel.
  Constraint bias_constraint = {};                      ///< Likewise the bias.
  double dropout = 0;                     ///< The share of inputs to drop, the same at each step.
  double recurrent_dropout = 0;           ///< Likewise of the previous output.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
};

/// A step of an LSTM. Gates: input, forget, candidate, output. States: {h, c}.
class LSTMCell : public GatedCell {
 public:
  using Options = LSTMCellOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless `units` is positive and the rates are from 0 to 1.
  explicit LSTMCell(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// Options of `GRUCell`.
struct GRUCellOptions {
  std::int64_t units = 0;                  ///< The size of the output and of each state; required.
  ActivationFunction activation = "tanh";  ///< Of the candidate state.
  ActivationFunction recurrent_activation = "sigmoid";  ///< Of the gates.
  bool use_bias = true;                                 ///< Whether there is a bias.
  Initializer kernel_initializer = "glorot_uniform";    ///< The kernel's first value.
  Initializer recurrent_initializer = "orthogonal";     ///< The recurrent kernel's first value.
  Initializer bias_initializer = "zeros";               ///< The bias's first value.
  Regularizer kernel_regularizer = {};                  ///< The kernel's penalty.
  Regularizer recurrent_regularizer = {};               ///< The recurrent kernel's penalty.
  Regularizer bias_regularizer = {};                    ///< The bias's penalty.
  Constraint kernel_constraint = {};                    ///< Projects the kernel after each update.
  Constraint recurrent_constraint = {};                 ///< Likewise the recurrent kernel.
  Constraint bias_constraint = {};                      ///< Likewise the bias.
  double dropout = 0;                     ///< The share of inputs to drop, the same at each step.
  double recurrent_dropout = 0;           ///< Likewise of the previous output.
  bool reset_after = true;                ///< Applies the reset gate after the product, not before.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
};

/// A step of a GRU. Gates: update, reset, candidate. States: {h}.
class GRUCell : public GatedCell {
 public:
  using Options = GRUCellOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless `units` is positive and the rates are from 0 to 1.
  explicit GRUCell(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

}  // namespace cornu
