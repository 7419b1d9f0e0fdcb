#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/trackable.h"

// The arrays of a Keras file, and how they pair up with a model's variables. Pairing changes
// nothing, so a caller assigns only once it knows that everything fits.

namespace cornu::detail::saving {

/// An array in a file, which is read when it is asked for.
struct SavedArray {
  std::string path = {};
  TensorSpec spec = {};
  std::function<Tensor()> read = {};
};

/// One layer's arrays in the legacy layout.
struct SavedLayer {
  std::string name = {};
  std::vector<SavedArray> arrays = {};
};

/// How a file lists the slots of its optimizer.
enum class SlotOrder : std::uint8_t {
  interleaved,      ///< m0 v0 m1 v1: since Keras 2.11.
  grouped,          ///< m0 m1 v0 v1: before that.
  grouped_by_name,  ///< The same, with the weights sorted by name: before Keras 2.0.7.
};

/// All arrays of a file. Only one of the two layouts is filled.
struct SavedWeights {
  std::string file = {};
  std::map<std::string, SavedArray> by_path = {};  ///< Keras 3's layout.
  bool before_keras3 = false;  ///< Whether the layers are in the order of Keras 1 and 2.
  bool from_keras = false;  ///< Whether Keras wrote this file, or the one that these came from.

  bool is_legacy = false;
  std::vector<SavedLayer> layers = {};     ///< Those that have weights.
  std::vector<SavedArray> top_level = {};  ///< The model's own weights.
  bool from_theano = false;

  std::vector<SavedArray> optimizer = {};
  SlotOrder slot_order = SlotOrder::interleaved;

  /// The number of elements in all arrays but the optimizer's.
  std::int64_t weight_count() const;

  /// Reads and verifies every array now, after which the file may go away.
  void read_all();
};

/// One of a model's layers, with all its weights: first the trainable ones, then the others.
struct LayerWeights {
  std::string name = {};
  std::vector<Variable> weights = {};
};

/// The state of a model, as both layouts see it.
struct ModelVariables {
  std::shared_ptr<const Trackable> network = {};  ///< With its layers in the file's order.
  std::vector<LayerWeights> layers = {};
  const Trackable* optimizer = nullptr;  ///< Null for none.
  Config optimizer_config = {};          ///< In Keras 3's form, with its class name.
  bool from_keras = false;               ///< As in `SavedWeights`.
};

/// A variable and the array that is to become its value.
struct Assignment {
  Variable variable = {};
  SavedArray source = {};
};

/// How the layers of a legacy file are found.
enum class LayerMatching : std::uint8_t {
  by_position,  ///< As Keras does for weights of unknown origin.
  by_name,      ///< If the file and the model have the same names, else by position.
};

/// Pairs every weight of the model with an array. Throws `FileError`, listing what does not fit,
/// unless that uses up all the file's weights.
std::vector<Assignment> match_weights(const SavedWeights& saved, const ModelVariables& model,
                                      LayerMatching matching);

/// Pairs the variables of the model's built optimizer with the saved state. `weights` is the
/// result of `match_weights`. State that does not fit is dropped, with a warning.
std::vector<Assignment> match_optimizer(const SavedWeights& saved, const ModelVariables& model,
                                        const std::vector<Assignment>& weights);

/// Whether the saved optimizer holds more than the scalars that it has before its first step:
/// usually a counter and a learning rate.
bool has_slots(const SavedWeights& saved, std::size_t scalar_count = 2);

/// Reads the arrays one at a time, and assigns them. A failed read leaves its variable without a
/// value, so call `read_all` first unless the model is then discarded.
void assign_all(const std::vector<Assignment>& assignments);

}  // namespace cornu::detail::saving
