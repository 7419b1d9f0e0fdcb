#pragma once

#include <string>
#include <vector>

#include "cornu/io/hdf5.h"
#include "cornu/saving/internal/saved_weights.h"

namespace cornu::detail::saving {

/// Collects the variables and arrays that match, and the problems with those that do not.
class WeightMatches {
 public:
  /// Matches the two, or records why they do not fit.
  void add(const Variable& variable, const SavedArray& array);
  void add_problem(std::string problem) { problems_.push_back(std::move(problem)); }

  /// The matches. Throws `FileError`, listing the problems, if there were any.
  std::vector<Assignment> finish(const std::string& file) &&;

 private:
  std::vector<Assignment> assignments_;
  std::vector<std::string> problems_;
};

/// The variables of `object` itself that Keras's files hold.
std::vector<Variable> own_variables(const Trackable& object);

/// Adds the value of `variable` as a dataset.
void write_variable(io::Hdf5Writer& file, const std::string& path, const Variable& variable);

/// @name The layout of `.weights.h5`, in which a path leads through the object graph
/// @{
void match_by_path(const SavedWeights& saved, const Trackable& network, WeightMatches& matches);
void write_by_path(io::Hdf5Writer& file, const ModelVariables& model);
/// Whether `path` leads into an optimizer or a metric, of the model or of one within it.
bool is_training_state(const std::string& path);
/// @}

/// @name The legacy layout, which lists layers and their weights
/// @{
void match_by_layer(const SavedWeights& saved, const ModelVariables& model, WeightMatches& matches);
void write_by_layer(io::Hdf5Writer& file, const std::string& group, const ModelVariables& model);
/// Makes a group that lists `variables` in order.
void write_weight_list(io::Hdf5Writer& file, const std::string& group,
                       const std::vector<Variable>& variables);
/// @}

/// Converts the arrays that Keras 1 or a cuDNN layer saved for `weights` to the current layout.
/// Other arrays pass unchanged.
std::vector<SavedArray> convert_legacy_arrays(const std::vector<SavedArray>& arrays,
                                              const std::vector<Variable>& weights);

/// The same conversion for the optimizer's arrays. The slots come out grouped by kind, and in the
/// order of `trained`. `weights` is the result of `match_weights`.
std::vector<SavedArray> convert_legacy_slots(const SavedWeights& saved, const ModelVariables& model,
                                             const std::vector<Assignment>& weights,
                                             const std::vector<Variable>& trained);

/// The state of the model's optimizer, or of one within that, as Keras 3 lists it: with the slots
/// in the order of the model's weights.
std::vector<Variable> keras3_optimizer_state(const Trackable& optimizer,
                                             const ModelVariables& model);

/// The optimizer's state as Keras 2.11 and later lists it.
std::vector<Variable> keras2_optimizer_state(const ModelVariables& model);

}  // namespace cornu::detail::saving
