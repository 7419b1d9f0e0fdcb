#pragma once

#include <optional>
#include <vector>

#include "cornu/layers/layer.h"

namespace cornu::detail {

class OpArguments;
struct OpClass;

/// Whether an argument in a config refers to a symbolic tensor.
bool is_symbolic_argument(const Config& value);

/// The position of such an argument's "keras_history", which names its tensor, among `histories`.
std::size_t history_index(const std::vector<Config>& histories, const Config& argument);

/// A function of `keras.ops` in a loaded model. A network runs it like a layer whose inputs are the
/// symbolic arguments, and saving writes it back as it came.
class Operation : public Layer {
 public:
  /// Whether an entry among the "layers" of a functional model is an op.
  static bool describes(const Config& entry);

  /// `histories` names the symbolic arguments, in the order in which `call` gets them.
  Operation(const Config& entry, std::vector<Config> histories);

  /// The entry to save, with `operands` for its symbolic arguments.
  Config entry(const std::vector<Config>& operands) const;

  /// Whether it is Keras 2's `add_loss` or `add_metric`, which runs though no output needs it.
  bool is_ancillary() const;

  Tree compute_output_spec(const Tree& inputs) override;

 private:
  class SizeTrace;

  /// Whether the symbolic `tensor` holds sizes, as the result of `tf.shape` does.
  static bool holds_sizes(const Tensor& tensor);
  /// `compute_output_spec` for inputs of which some hold sizes.
  Tree spec_from_sizes(const std::vector<Tensor>& inputs) const;

  Tree call(const Tree& inputs) override;
  Tree run(const std::vector<Tensor>& inputs) const;
  void add_to_step(const Tensor& value);
  OpArguments arguments_for(const std::vector<Tensor>& inputs) const;
  Tree argument_of(const Config& value, const std::vector<Tensor>& inputs) const;

  Config entry_;
  std::vector<Config> histories_;
  const OpClass* class_;
  /// Whether its results depend only on shapes, and so have values even in a trace. Its first
  /// symbolic call decides.
  std::optional<bool> gives_sizes_;
};

}  // namespace cornu::detail
