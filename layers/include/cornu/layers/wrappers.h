#pragma once

#include "cornu/layers/rnn.h"

// Layers that run another layer over sequences, which are (batch, steps, ...).

namespace cornu {

/// Options of `Bidirectional`.
struct BidirectionalOptions {
  Ref<RNN> layer = {};  ///< Runs forwards; required.
  /// "concat", "sum", "mul" or "ave". Without one, the two outputs stand side by side in a list.
  std::optional<std::string> merge_mode = "concat";
  /// Has `go_backwards`. By default it has the options of `layer`, and weights of its own.
  Ref<RNN> backward_layer = {};
};

/// Runs a recurrent layer in each direction, and merges their outputs step by step. Masked steps of
/// a sequence give zeros. States, both initial and returned, are the forward then the backward
/// ones.
class Bidirectional : public Layer {
 public:
  using Options = BidirectionalOptions;      ///< The first argument of `make` and `add`.
  using CallOptions = RecurrentCallOptions;  ///< The second argument of a call.

  /// Throws `ValueError` unless the layers go opposite ways and return the same things.
  explicit Bidirectional(const Options& options, const LayerOptions& common = {});

  /// The options, with both layers filled in.
  const Options& options() const { return options_; }

  /// Resets both layers, if they are stateful.
  void reset_state();

 private:
  using Layer::build;
  using Layer::call;
  void build(const Tree& inputs) override;
  Tree call(const Tree& inputs) override;
  Tree compute_mask(const Tree& inputs, const Tree& mask) override;

  Options options_;
};

/// Options of `TimeDistributed`.
struct TimeDistributedOptions {
  Ref<Layer> layer = {};  ///< Takes one step, with the batch first; required.
};

/// Applies one layer to each step of a sequence.
class TimeDistributed : public Layer {
 public:
  using Options = TimeDistributedOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` if there is no layer.
  explicit TimeDistributed(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  using Layer::build;
  using Layer::call;
  void build(const Tree& inputs) override;
  Tensor call(const Tensor& sequences) override;

  Options options_;
};

}  // namespace cornu
