#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cornu/framework/trackable.h"

namespace cornu::detail {

using KeyedVariables = std::vector<std::pair<std::string, Variable>>;

/// What a checkpoint file holds: a graph of objects, whose first is the root, and their values.
struct Snapshot {
  /// A variable's place in its object: its name, and for a slot the value that it belongs to.
  using Place = std::pair<std::string, std::optional<std::size_t>>;

  struct Object {
    std::map<std::string, std::size_t> children;  ///< Indices into `objects`.
    std::map<Place, std::size_t> variables;       ///< Indices into `values`.
  };

  /// The current state of all that `root` reaches, less slots whose variable it does not reach.
  static Snapshot of(const Trackable& root);
  /// The variables whose values that would hold, with their keys.
  static KeyedVariables variables_of(const Trackable& root);
  /// Throws `FileError` unless `path` is a whole checkpoint.
  static Snapshot read(const std::string& path);
  /// Appends the current value of `variable` to `values`.
  void add(const std::string& key, const Variable& variable);
  void write(const std::string& path) const;

  std::vector<Object> objects;
  std::vector<std::pair<std::string, Tensor>> values;  ///< With their keys.
};

}  // namespace cornu::detail
