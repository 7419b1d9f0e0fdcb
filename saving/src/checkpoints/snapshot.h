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
  /// A variable's place in its object: its name, and for a slot the value that it belongs to.
  using Place = std::pair<std::string, std::optional<std::size_t>>;

  struct Object {
    std::map<std::string, std::size_t> children;  ///< Indices into `objects`.
    std::map<Place, std::size_t> variables;       ///< Indices into `values`.
  };

  /// Throws `FileError` unless `path` is a whole checkpoint.
  static Snapshot read(const std::string& path);
  /// Appends the current value of `variable` to `values`.
  void add(const std::string& key, const Variable& variable);
  void write(const std::string& path) const;

  std::vector<Object> objects;
  std::vector<std::pair<std::string, Tensor>> values;  ///< With their keys.
};

/// All that a live object reaches, numbered as a snapshot numbers it, less the slots whose variable
/// it does not reach.
struct Outline {
  explicit Outline(const Trackable& root);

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
