#pragma once

#include "cornu/framework/internal/recurrence.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/layers/recurrent_cells.h"

namespace cornu::detail {

/// How a cell goes over whole sequences. The result's output is the last one; or with
/// `return_sequences` all, each at the time of its input. A masked step repeats the output before;
/// the drivers replace what comes before the first step that is not masked.
struct CellRun {
  Tensor mask = {};  ///< Boolean (batch, steps), or undefined.
  bool reverse = false;
  bool return_sequences = false;
};

/// Lets the drivers run a cell.
struct CellAccess {
  static CellResult run(RNNCell& cell, const Tensor& sequences, const Tree& states,
                        const CellRun& how) {
    return cell.run(sequences, states, how);
  }
};

/// Scans `step` over the steps of `sequences`, with the mask's effect on states and outputs.
CellResult scan_steps(FunctionRef<CellResult(const Tensor&, const Tree&)> step,
                      const Tensor& sequences, const Tree& states, const CellRun& how);

/// `given` in the structure and dtypes of `expected`, whose shapes it must have.
Tree conform_states(const Tree& given, const Tree& expected);

/// `mask` with axes of size 1 appended, up to the rank of `x`.
Tensor mask_like(Tensor mask, const Tensor& x);

/// The sequences among a recurrent layer's inputs, or their mask among its masks.
Tree first_of(const Tree& inputs);

/// Sequences with the batch first, given those of a call of `layer`; and back. Masks follow.
Tensor swap_if_time_major(const Layer& layer, const Tensor& sequences);

/// The initial states of a call, if any. Keras 3 passes them as `argument`, Keras 2 as more inputs.
Tree given_states(const Tree& inputs, const Tree& argument);

/// An argument of `RNN` by which `Bidirectional` asks for outputs at the times of their inputs,
/// and for zeros at masked steps exactly if it returns sequences.
inline constexpr char kAsOneDirection[] = "as_one_direction";

/// Everything that the built-in cells differ in. The LSTM has all the common options.
struct GatedCellSettings : LSTMCellOptions {
  CellKind kind = CellKind::lstm;
  Ints kernel_size = {};  ///< Empty unless the products are convolutions.
  ConvOptions convolution = {};
  bool channels_first = false;

  int spatial_rank() const { return static_cast<int>(kernel_size.size()); }
};

}  // namespace cornu::detail
