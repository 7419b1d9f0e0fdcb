#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "cornu/framework/tensor.h"

// The arithmetic of the built-in recurrent cells: one step in plain ops, and all steps as one op.

namespace cornu::detail {

/// Which equations a step follows. The two GRUs are Keras's with and without `reset_after`.
enum class CellKind : std::uint8_t { simple, lstm, gru_reset_after, gru_reset_before };

/// How many blocks of columns the cell's weights have.
int gate_count(CellKind kind);

/// The inputs of all steps, and how they enter the gates.
struct CellInputs {
  Tensor sequences = {};  ///< (batch, steps, ...).
  Tensor kernel = {};     ///< Undefined if `sequences` have been multiplied with it already.
  Tensor bias = {};       ///< May be undefined.

  /// `sequences` times `kernel`, plus `bias`: the part of the gates that needs no loop.
  Tensor projected() const;
};

/// What a cell needs besides its input and states.
struct CellWeights {
  CellKind kind = CellKind::lstm;
  Tensor kernel = {};   ///< The recurrent one, with the gates along its last axis.
  Tensor bias = {};     ///< The recurrent one, for `gru_reset_after` and no other.
  Tensor dropout = {};  ///< Optional factors of h for each gate: (gates, batch, ...).
};

/// The functions that a step is made of. `product` is a matmul or a convolution.
struct CellFunctions {
  std::function<Tensor(const Tensor&)> activation;
  std::function<Tensor(const Tensor&)> recurrent_activation;
  std::function<Tensor(const Tensor& h, const Tensor& kernel)> product;
};

/// The results of one step.
struct CellStep {
  std::vector<Tensor> states;  ///< h, and the LSTM's c.
  std::vector<Tensor> gates;   ///< After their activations.
  Tensor reset_term = {};      ///< For `gru_reset_after`: what the reset gate scales.
};

/// One step in plain ops, for any activations and any kind of product.
CellStep step_cell(const CellWeights& weights, const CellFunctions& functions,
                   const Tensor& projected, const std::vector<Tensor>& states);

/// Whether `fused_rnn` supports the activation with this name.
bool is_fused_activation(std::string_view name);

/// How `fused_rnn` goes through the steps. Both activations must be `is_fused_activation`.
struct RnnOptions {
  std::string_view activation = "tanh";
  std::string_view recurrent_activation = "sigmoid";
  Tensor mask = {};  ///< Boolean (batch, steps); where it is false, the states stay as they are.
  bool reverse = false;
  bool return_sequences = false;
};

/// The results of `fused_rnn`.
struct RnnResult {
  Tensor sequence;             ///< With `return_sequences`, h after each step, at that step's time.
  std::vector<Tensor> states;  ///< After the last step.
};

/// Runs a cell over all steps as one op, from the initial `states`. The inputs have one axis of
/// features.
RnnResult fused_rnn(const CellWeights& weights, const CellInputs& inputs,
                    const std::vector<Tensor>& states, const RnnOptions& options);

}  // namespace cornu::detail
