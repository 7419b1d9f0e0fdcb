#pragma once

#include <vector>

#include "cornu/layers/layer.h"

namespace cornu::detail {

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

  Tree compute_output_spec(const Tree& inputs) override;

 private:
  Tree call(const Tree& inputs) override;
  Tree argument_of(const Config& value, const std::vector<Tensor>& inputs) const;

  Config entry_;
  std::vector<Config> histories_;
  const OpClass* class_;
};

}  // namespace cornu::detail
