#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cornu/framework/variable.h"

namespace cornu {

/// A variable that `Saver::restore_matching` left as it was.
struct SkippedVariable {
  std::string name = {};    ///< The name under which it was looked for.
  std::string reason = {};  ///< That the file lacks it, or what the file has instead.
};

/// Saves and restores variables by name. It also reads a `Checkpoint`'s files, by their keys.
class Saver {
 public:
  /// Variables under their own names, which must differ.
  explicit Saver(const std::vector<Variable>& variables);
  /// Variables under the given names.
  explicit Saver(const std::map<std::string, Variable>& variables);

  /// Writes `path`, which replaces an older file only once it is whole.
  void save(const std::string& path) const;

  /// Assigns every variable, or throws `FileError`, listing each that is missing or does not fit,
  /// and assigns none.
  void restore(const std::string& path) const;

  /// Of the variables whose names pass `filter`, assigns those that the file has with the same
  /// shape and dtype, and returns the others.
  [[nodiscard]] std::vector<SkippedVariable> restore_matching(
      const std::string& path, const std::function<bool(const std::string&)>& filter = {}) const;

 private:
  void add(const std::string& name, const Variable& variable);

  std::map<std::string, Variable> variables_;
};

}  // namespace cornu
