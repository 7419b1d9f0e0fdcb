#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/trackable.h"

// The arrays of a Keras file, and how they are matched to a model's variables. Matching changes
// nothing, so a caller can assign once it knows that everything fits.

namespace cornu::detail::saving {

/// An array in a file, which is read when it is asked for.
struct SavedArray {
  std::string path = {};
  TensorSpec spec = {};
  std::function<Tensor()> read = {};
  std::string name = {};  ///< In the legacy layout, that of the variable it was saved from.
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

/// How a file shows that several of its models share a layer.
enum class Sharing : std::uint8_t {
  /// The architecture gives the layer a "shared_object_id".
  recorded,
  /// The same, unless a wrapper holds the layer: legacy files of Keras 2.5 and later.
  recorded_in_models,
  /// It appears as two layers with equal weights: legacy files of most releases.
  unrecorded,
  /// Unrecorded, but variables have unique names, and the optimizer has slots for each use of a
  /// variable: Keras before 2.3.
  named,
};

/// All arrays of a file. Only one of the two layouts is filled.
struct SavedWeights {
  std::string file = {};
  std::map<std::string, SavedArray> by_path = {};  ///< Keras 3's layout.
  std::map<std::string, std::string> names = {};  ///< Of the layers at paths such as "layers/gru/".
  bool before_keras3 = false;  ///< Whether the weights are listed as Keras 1 and 2 list them.
  /// Whether the ops that compute masks count in the order of the layers, as they do in Keras 3.0
  /// to 3.15. Empty if the file has no version.
  std::optional<bool> counts_mask_ops = {};
  bool from_keras = false;  ///< Whether Keras wrote this file, or the one that these came from.

  bool is_legacy = false;
  std::vector<SavedLayer> layers = {};     ///< Those that have weights.
  std::vector<SavedArray> top_level = {};  ///< The model's own weights.
  bool from_theano = false;
  Sharing sharing = Sharing::recorded;

  std::vector<SavedArray> optimizer = {};
  SlotOrder slot_order = SlotOrder::interleaved;
  std::string optimizer_name = {};     ///< Its own or its class's, if the file has one.
  std::string optimizer_problem = {};  ///< Why its state cannot be read; empty if it can.

  /// The number of elements in all arrays but the optimizer's.
  std::int64_t weight_count() const;

  /// Reads and verifies every array now, after which the file may go away. A fault in the
  /// optimizer's only sets `optimizer_problem`.
  void read_all();
};

/// One of a model's layers, with all its weights: first the trainable ones, then the others.
struct LayerWeights {
  std::string name = {};
  std::vector<Variable> weights = {};
};

/// How the layers of a legacy file are found.
enum class LayerMatching : std::uint8_t {
  by_position,  ///< As Keras does for weights of unknown origin.
  by_name,      ///< If the file and the model have the same names, else by position.
};

/// The state of a model, as both layouts see it.
struct ModelVariables {
  std::shared_ptr<const Trackable> network = {};  ///< With its layers in the file's order.
  std::vector<LayerWeights> layers = {};
  const Trackable* optimizer = nullptr;  ///< Null for none.
  Config optimizer_config = {};          ///< In Keras 3's form, with its class name.
  bool from_keras = false;               ///< As in `SavedWeights`.
  LayerMatching matching = LayerMatching::by_position;
};

/// A variable and the array that is to become its value.
struct Assignment {
  Variable variable = {};
  SavedArray source = {};
};

/// Matches every weight of the model to an array. Throws `FileError`, listing what does not fit, if
/// a weight or an array is left over.
std::vector<Assignment> match_weights(const SavedWeights& saved, const ModelVariables& model);

/// Which of a model's trainable weights a saved optimizer must have slots for.
enum class SlotCoverage : std::uint8_t {
  all,
  some,  ///< Keras makes none for a weight that had no gradient, or was unfrozen after training.
};

/// Matches the variables of the model's built optimizer to the saved state; nothing if that does
/// not fit. `weights` is the result of `match_weights`.
std::optional<std::vector<Assignment>> match_optimizer(const SavedWeights& saved,
                                                       const ModelVariables& model,
                                                       const std::vector<Assignment>& weights,
                                                       SlotCoverage coverage);

/// Whether the saved state could be that of some optimizer, for some choice of frozen layers. This
/// tells the state of another run from a damaged one.
bool is_plausible_state(const SavedWeights& saved, const ModelVariables& model);

/// Whether the saved optimizer holds more than the scalars that it has before its first step:
/// usually a counter and a learning rate.
bool has_slots(const SavedWeights& saved, std::size_t scalar_count = 2);

/// Reads the arrays one at a time, and assigns them. A failed read leaves its variable without a
/// value, so call `read_all` first unless the model is then discarded.
void assign_all(const std::vector<Assignment>& assignments);

}  // namespace cornu::detail::saving
