#pragma once

#include "cornu/layers/recurrent_cells.h"
#include "cornu/layers/rnn.h"

// Recurrent layers that make their own cell. See `RNN` for shapes, masks and states.

namespace cornu {

// Each class hides `RNN::options()` on purpose, to return its own options struct.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)

/// Options of `SimpleRNN`.
struct SimpleRNNOptions {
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
  bool return_sequences = false;          ///< Gives every step's output, not only the last.
  bool return_state = false;              ///< Gives a list: the output, then the final states.
  bool go_backwards = false;              ///< Runs, and gives its outputs, from the last step on.
  bool stateful = false;                  ///< Each call starts from the states that the last left.
  bool unroll = false;                    ///< Kept for Keras; changes nothing here.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
  bool zero_output_for_mask = false;      ///< Masked steps give zeros, not the last output.
};

/// An `RNN` over a `SimpleRNNCell`.
class SimpleRNN : public RNN {
 public:
  using Options = SimpleRNNOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless `units` is positive and the rates are from 0 to 1.
  explicit SimpleRNN(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// Options of `LSTM`.
struct LSTMOptions {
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
  bool return_sequences = false;          ///< Gives every step's output, not only the last.
  bool return_state = false;              ///< Gives a list: the output, then the final states.
  bool go_backwards = false;              ///< Runs, and gives its outputs, from the last step on.
  bool stateful = false;                  ///< Each call starts from the states that the last left.
  bool unroll = false;                    ///< Kept for Keras; changes nothing here.
  bool zero_output_for_mask = false;      ///< Masked steps give zeros, not the last output.
};

/// Long short-term memory: an `RNN` over an `LSTMCell`.
class LSTM : public RNN {
 public:
  using Options = LSTMOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless `units` is positive and the rates are from 0 to 1.
  explicit LSTM(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// Options of `GRU`.
struct GRUOptions {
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
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
  bool return_sequences = false;          ///< Gives every step's output, not only the last.
  bool return_state = false;              ///< Gives a list: the output, then the final states.
  bool go_backwards = false;              ///< Runs, and gives its outputs, from the last step on.
  bool stateful = false;                  ///< Each call starts from the states that the last left.
  bool unroll = false;                    ///< Kept for Keras; changes nothing here.
  bool reset_after = true;                ///< Applies the reset gate after the product, not before.
  bool zero_output_for_mask = false;      ///< Masked steps give zeros, not the last output.
};

/// Gated recurrent units: an `RNN` over a `GRUCell`.
class GRU : public RNN {
 public:
  using Options = GRUOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless `units` is positive and the rates are from 0 to 1.
  explicit GRU(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// Options of `ConvLSTM`.
struct ConvLSTMOptions {
  std::int64_t filters = 0;       ///< The channels of the output and of each state; required.
  Ints kernel_size = {};          ///< The size of a window; required.
  Ints strides = 1;               ///< The step between windows on the input.
  std::string padding = "valid";  ///< Of the input: "valid" or "same".
  std::string data_format = "channels_last";  ///< Or "channels_first".
  Ints dilation_rate = 1;                     ///< The step between a window's taps on the input.
  ActivationFunction activation = "tanh";     ///< Of the candidate state.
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
  bool return_sequences = false;          ///< Gives every step's output, not only the last.
  bool return_state = false;              ///< Gives a list: the output, then the final states.
  bool go_backwards = false;              ///< Runs, and gives its outputs, from the last step on.
  bool stateful = false;                  ///< Each call starts from the states that the last left.
  bool unroll = false;                    ///< Kept for Keras; changes nothing here.
  bool zero_output_for_mask = false;      ///< Masked steps give zeros, not the last output.
};

/// An LSTM whose products are convolutions, and whose states are images.
///
/// Input: (batch, steps, spatial..., channels).
class ConvLSTM : public RNN {
 public:
  using Options = ConvLSTMOptions;  ///< The first argument of `make` and `add`.

  /// The options that it was made with.
  const Options& options() const { return options_; }

 protected:
  /// For steps with `rank` spatial axes.
  ConvLSTM(int rank, const Options& options, const LayerOptions& common);

 private:
  Options options_;
};

// NOLINTEND(bugprone-derived-method-shadowing-base-method)

using ConvLSTM1D = WithRank<ConvLSTM, 1>;  ///< For sequences of signals.
using ConvLSTM2D = WithRank<ConvLSTM, 2>;  ///< For sequences of images.
using ConvLSTM3D = WithRank<ConvLSTM, 3>;  ///< For sequences of volumes.

}  // namespace cornu
