#pragma once

#include "cornu/framework/internal/rnn.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/layers/recurrent_cells.h"

namespace cornu::detail {

/// Options for running a cell over whole sequences.
///
/// The run gives the last output, or with `return_sequences` all of them, in the order of the
/// inputs even with `reverse`. A masked step repeats the previous output. Before the first unmasked
/// step there is none, so the caller must overwrite what the run gives there.
struct CellRun {
  Tensor mask = {};  ///< Boolean (batch, steps), or undefined.
  bool reverse = false;
  bool return_sequences = false;
};

/// Lets `RNN`, `dynamic_rnn` and stacked cells call the private `RNNCell::run`.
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

/// The first item of a list, or else `inputs` itself: a recurrent layer's sequences, or their mask.
Tree first_of(const Tree& inputs);

/// Swaps the batch and time axes of `sequences` and their mask, if the call is time-major.
Tensor swap_if_time_major(const Layer& layer, const Tensor& sequences);

/// The initial states of a call, if any. Keras 3 passes them as `argument`, Keras 2 as more inputs.
Tree given_states(const Tree& inputs, const Tree& argument);

/// The keyword argument with which `Bidirectional` calls an `RNN`. That then gives its outputs in
/// the order of the inputs, and zeros at masked steps if and only if it returns sequences.
inline constexpr char kAsOneDirection[] = "as_one_direction";

/// Describes any built-in cell. The LSTM's options are a superset of those that the cells share.
struct GatedCellSettings : LSTMCellOptions {
  CellKind kind = CellKind::lstm;
  Ints kernel_size = {};  ///< Empty unless the products are convolutions.
  ConvOptions convolution = {};
  bool channels_first = false;

  int spatial_rank() const { return static_cast<int>(kernel_size.size()); }
};

}  // namespace cornu::detail
