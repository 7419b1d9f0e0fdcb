#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cornu/framework/trackable.h"

namespace cornu::detail {

struct VariableBody;

/// What a checkpoint file holds: a graph of objects, whose first is the root, and their values.
struct Snapshot {
  /// What identifies a variable within its object: its name and, for a slot, the index of the value
  /// that it belongs to.
  using VariableKey = std::pair<std::string, std::optional<std::size_t>>;

  struct Object {
    std::map<std::string, std::size_t> children;   ///< Indices into `objects`.
    std::map<VariableKey, std::size_t> variables;  ///< Indices into `values`.
  };

  /// Throws `FileError` unless `path` is a whole checkpoint.
  static Snapshot read(const std::string& path);
  /// Appends the current value of `variable` to `values`.
  void add(const std::string& key, const Variable& variable);
  /// Writes the file atomically. Throws `FileError`.
  void write(const std::string& path) const;

  std::vector<Object> objects;
  std::vector<std::pair<std::string, Tensor>> values;  ///< With their keys.
};

/// The objects and variables that a live object reaches, numbered as in a `Snapshot`. A slot is
/// left out if its own variable is not reached.
struct ObjectGraphView {
  explicit ObjectGraphView(const Trackable& root);

  std::vector<Snapshot::Object> objects;
  std::vector<std::string> paths;                           ///< Of the objects.
  std::vector<std::pair<std::string, Variable>> variables;  ///< With their keys.
  std::unordered_map<const Trackable*, std::size_t> object_numbers;
  std::unordered_map<const VariableBody*, std::size_t> value_numbers;
};

/// The key or path of `name` within the object at `path`.
std::string key_in(const std::string& path, const std::string& name);

/// Whether `variable` can take a saved `value`, once that is cast to its dtype. Float64 state that
/// is not trained takes any dtype, since earlier releases kept the totals of metrics in narrower
/// ones.
inline bool fits(const Tensor& value, const Variable& variable) {
  const bool widens = variable.dtype() == DType::float64 && !variable.trainable();
  return value.shape() == variable.shape() && (widens || value.dtype() == variable.dtype());
}

}  // namespace cornu::detail
