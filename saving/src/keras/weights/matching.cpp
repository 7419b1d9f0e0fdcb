#include <algorithm>

#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/operand.h"
#include "cornu/framework/ops/math.h"
#include "hdf5_tensor.h"
#include "keras/weights/layouts.h"

namespace cornu::detail::saving {
namespace {

constexpr std::size_t kProblemsShown = 12;

void read_now(SavedArray& array) {
  array.read = [value = array.read()] { return value; };
}

}  // namespace

std::int64_t SavedWeights::weight_count() const {
  std::int64_t count = 0;
  for (const auto& [path, array] : by_path) count += array.spec.shape.size();
  for (const SavedLayer& layer : layers) {
    for (const SavedArray& array : layer.arrays) count += array.spec.shape.size();
  }
  for (const SavedArray& array : top_level) count += array.spec.shape.size();
  return count;
}

void SavedWeights::read_all() {
  for (auto& [path, array] : by_path) {
    try {
      read_now(array);
    } catch (const FileError& error) {
      if (!is_training_state(path)) throw;
      // The fault counts only if a weight turns out to have this path, so it is thrown on reading.
      array.read = [error = std::current_exception()]() -> Tensor {
        std::rethrow_exception(error);
      };
    }
  }
  for (SavedLayer& layer : layers) std::ranges::for_each(layer.arrays, read_now);
  std::ranges::for_each(top_level, read_now);
  try {
    std::ranges::for_each(optimizer, read_now);
  } catch (const FileError& error) {
    optimizer.clear();
    optimizer_problem = error.what();
  }
}

void WeightMatches::add(const Variable& variable, const SavedArray& array) {
  const bool quantized = is_floating(variable.dtype()) && !is_floating(array.spec.dtype);
  if (quantized || variable.shape() != array.spec.shape) {
    add_problem(concat("the weight \"", variable.name(), "\" is ", variable.spec(), ", but \"",
                       array.path, "\" is ", array.spec));
    return;
  }
  assignments_.push_back({variable, array});
}

std::vector<Assignment> WeightMatches::finish(const std::string& file) && {
  if (problems_.empty()) return std::move(assignments_);
  std::string lines;
  for (std::size_t i = 0; i < std::min(problems_.size(), kProblemsShown); ++i) {
    lines += "\n  " + problems_[i];
  }
  if (problems_.size() > kProblemsShown) {
    lines += concat("\n  and ", problems_.size() - kProblemsShown, " more");
  }
  throw FileError('"', file, "\": its weights do not fit the model. Load them into the ",
                  "architecture that they were saved from.", lines);
}

std::vector<Assignment> match_weights(const SavedWeights& saved, const ModelVariables& model) {
  WeightMatches matches;
  if (saved.is_legacy) {
    match_by_layer(saved, model, matches);
  } else {
    match_by_path(saved, *model.network, matches);
  }
  return std::move(matches).finish(saved.file);
}

void assign_all(const std::vector<Assignment>& assignments) {
  for (const auto& [variable, source] : assignments) {
    // With the old value gone first, the new one gets its memory.
    VariableBody::of(variable).replace_value({});
    variable.assign(cast(source.read(), variable.dtype()));
  }
}

std::vector<Variable> own_variables(const Trackable& object) {
  std::vector<Variable> variables;
  for (const TrackedVariable& tracked : object.tracked_variables()) {
    if (tracked.in_keras_files) variables.push_back(tracked.variable);
  }
  return variables;
}

void write_variable(io::Hdf5Writer& file, const std::string& path, const Variable& variable) {
  add_tensor(file, path, read_to_save(variable), variable.name());
}

}  // namespace cornu::detail::saving
