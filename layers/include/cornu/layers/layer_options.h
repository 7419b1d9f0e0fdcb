#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cornu/framework/tree.h"
#include "cornu/layers/dtype_policy.h"
#include "cornu/layers/option_function.h"

namespace cornu {

/// The options of a layer that has none of its own.
struct NoOptions {};

/// The options that all layers share: `make<Dense>({.units = 8}, {.name = "head"})`.
struct LayerOptions {
  /// By default the name given to `add`, or else the class in snake case: "dense", "dense_1".
  std::string name = {};
  bool trainable = true;  ///< False freezes the layer and all that it holds.
  /// A dtype or a policy. By default that of the layer that adds it, or else `dtype_policy()`.
  std::optional<DTypePolicy> dtype = {};
  /// Adds its penalty for each output, divided by the batch size, to `losses()`.
  Regularizer activity_regularizer = {};
};

/// What a subclass tells `Layer` about its way of being called.
struct LayerTraits {
  bool supports_masking = false;  ///< Whether the input's mask also fits the output.
  bool autocast = true;           ///< Whether floating-point inputs take the compute dtype.
  /// The names of the inputs, if Keras passes each as an argument of its own, such as
  /// {"query", "value", "key"}. Its `call` gets a list, however they were passed.
  std::vector<std::string> input_names = {};
  /// The named arguments that it takes, such as "initial_state". Any other is refused.
  std::vector<std::string> argument_names = {};
};

/// Options of `Layer::add_weight`.
struct WeightOptions {
  Initializer initializer = {};     ///< By default "glorot_uniform", or "zeros" for integers.
  std::optional<DType> dtype = {};  ///< By default the layer's.
  bool trainable = true;            ///< Whether optimizers update it.
  bool autocast = true;             ///< Whether it reads as the compute dtype of a mixed policy.
  Regularizer regularizer = {};     ///< Adds a penalty to `losses()` while it is trainable.
  Constraint constraint = {};       ///< Optimizers apply it after each update.
};

/// Options of one call of a layer: `layer(x, {.training = true})`.
struct CallOptions {
  /// By default that of the enclosing call, or else false.
  std::optional<bool> training = {};
  /// Replaces the masks that travel with the inputs, and has their structure.
  Tree mask = {};
  /// Keras's other keyword arguments: `{{"initial_state", {h, c}}}`.
  std::vector<std::pair<std::string, Tree>> arguments = {};
};

/// The line from which a layer was called, for error messages. It fills itself in.
struct CallSite {
  /// The caller's line.
  CallSite(const char* caller = __builtin_FILE(), int number = __builtin_LINE())
      : file(caller), line(number) {}

  const char* file;  ///< The source file.
  int line;          ///< The line in it.
};

}  // namespace cornu
