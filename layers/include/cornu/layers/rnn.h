#pragma once

#include "cornu/layers/layer.h"

// `RNN`, which runs any cell, and the base class of cells. Sequences are (batch, steps, ...).

namespace cornu {
namespace detail {
struct CellAccess;
struct CellRun;
}  // namespace detail

/// What a cell gives for one step, or `dynamic_rnn` for all.
struct CellResult {
  Tensor output;  ///< With the batch first.
  Tree states;    ///< With the structure, shapes and dtypes of those that went in.
};

/// The base class of all that `RNN` can run.
///
///     class Leaky : public RNNCell {
///       Ref<Dense> dense_ = add<Dense>("dense", {.units = 8, .activation = "tanh"});
///
///       Tree get_initial_state(const Shape& input) const override {
///         return {zeros({input[0], 8})};
///       }
///       CellResult step(const Tensor& x, const Tree& states) override {
///         Tensor h = 0.9 * states[0] + 0.1 * dense_(x);
///         return {h, {h}};
///       }
///     };
///
/// `build` gets the shape of one step's input. As a layer, a cell takes `{input, states}` and gives
/// `{output, states}`.
class RNNCell : public Layer {
 public:
  /// The list of states before the first step, for steps whose input has this shape. Each has the
  /// batch first.
  virtual Tree get_initial_state(const Shape& input) const = 0;

 protected:
  /// A subclass that does not pass `common` on still gets what `make` or `add` was given.
  explicit RNNCell(const LayerOptions& common = {});

  /// Computes one step.
  virtual CellResult step(const Tensor& input, const Tree& states) = 0;

 private:
  friend struct detail::CellAccess;

  using Layer::call;
  Tree call(const Tree& inputs) final;
  virtual CellResult run(const Tensor& sequences, const Tree& states, const detail::CellRun& how);
};

/// Options of `StackedRNNCells`.
struct StackedRNNCellsOptions {
  std::vector<Ref<RNNCell>> cells = {};  ///< At least one. Each reads the output of the one before.
};

/// Several cells as one. Its states are a list of their lists.
class StackedRNNCells : public RNNCell {
 public:
  using Options = StackedRNNCellsOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` if there is no cell.
  explicit StackedRNNCells(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }
  Tree get_initial_state(const Shape& input) const override;

 private:
  CellResult step(const Tensor& input, const Tree& states) final;
  CellResult run(const Tensor& sequences, const Tree& states, const detail::CellRun& how) final;

  Options options_;
};

/// Options of `RNN`.
struct RNNOptions {
  Ref<RNNCell> cell = {};             ///< What computes one step; required.
  bool return_sequences = false;      ///< Gives every step's output, not only the last.
  bool return_state = false;          ///< Gives a list: the output, then the final states.
  bool go_backwards = false;          ///< Runs, and gives its outputs, from the last step on.
  bool stateful = false;              ///< Each call starts from the states that the last left.
  bool unroll = false;                ///< Kept for Keras; changes nothing here.
  bool zero_output_for_mask = false;  ///< Masked steps give zeros, not the last output.
};

/// Options of one call of a recurrent layer: `lstm(x, {.initial_state = {h, c}})`.
struct RecurrentCallOptions {
  Tree initial_state = {};            ///< By default the cell's, or a stateful layer's last.
  Tree mask = {};                     ///< Boolean (batch, steps). Replaces the input's mask.
  std::optional<bool> training = {};  ///< By default that of the enclosing call, or else false.

  /// Converts to the options that any layer takes.
  operator CallOptions() const;
};

/// Runs a cell over a sequence. A masked step leaves the states as they are.
///
/// Input: (batch, steps, ...). Output: (batch, ...), or with `return_sequences`
/// (batch, steps, ...).
class RNN : public Layer {
 public:
  using Options = RNNOptions;                ///< The first argument of `make` and `add`.
  using CallOptions = RecurrentCallOptions;  ///< The second argument of a call.

  /// Throws `ValueError` if there is no cell.
  explicit RNN(const Options& options, const LayerOptions& common = {});

  /// The cell, and how it is run.
  const RNNOptions& options() const { return options_; }
  /// The cell, which holds the weights.
  const Ref<RNNCell>& cell() const { return options_.cell; }

  /// What a built, stateful layer carries from one call to the next.
  const std::vector<Variable>& states() const { return states_; }
  /// Sets `states()` to zeros.
  void reset_state();

 protected:
  /// For a layer whose constructor makes its own cell and then calls `drive`.
  explicit RNN(const LayerOptions& common);
  /// Sets the cell, which must come from `add`, and how it is run.
  void drive(RNNOptions options) { options_ = std::move(options); }

 private:
  using Layer::build;
  using Layer::call;
  void build(const Tree& inputs) final;
  Tree call(const Tree& inputs) final;
  Tree compute_mask(const Tree& inputs, const Tree& mask) final;
  Tree first_states(const Tree& inputs, const Shape& step) const;

  RNNOptions options_;
  std::vector<Variable> states_;
};

/// Options of `dynamic_rnn`.
struct DynamicRNNOptions {
  Tree initial_state = {};  ///< By default the cell's.
  /// Integers of shape (batch,). After so many steps a sample keeps its states and gives zeros.
  Tensor sequence_length = {};
};

/// Runs `cell` over `inputs`, which are (batch, steps, ...): all outputs, and the final states.
CellResult dynamic_rnn(const Ref<RNNCell>& cell, const Tensor& inputs,
                       const DynamicRNNOptions& options = {});

}  // namespace cornu
