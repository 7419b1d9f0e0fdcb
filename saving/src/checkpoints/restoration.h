#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "checkpoints/snapshot.h"

namespace cornu::detail {

/// The work of one `Checkpoint::restore`. It binds each live object to the saved one at the same
/// path, and assigns the variables that exist. The other values are deferred: each bound object
/// keeps the restoration alive, and resumes it on gaining a variable or a child.
class Restoration : public std::enable_shared_from_this<Restoration> {
 public:
  /// Reads `path` and restores `root`. If a value does not fit, throws `FileError` and assigns
  /// none.
  static std::shared_ptr<Restoration> start(const std::string& path, Trackable& root);

  /// What a new checkpoint of `root` holds: the values of the variables that it reaches, then the
  /// deferred ones. Throws the error of an object whose state is missing.
  static Snapshot state_of(const Trackable& root);
  /// Whether a deferred value is for a variable that `object`, or an object within it, has yet to
  /// make.
  static bool has_deferred_values(const Trackable& object);

  /// @name The error of an object whose state is missing; null for any other
  /// @{
  static std::exception_ptr missing_state(const Trackable& object);
  static void set_missing_state(Trackable& object, std::exception_ptr error);
  /// @}

  const std::string& path() const { return path_; }
  /// The keys of the saved values that no variable has taken.
  std::vector<std::string> unmatched_values() const;
  /// The keys of the live variables that have no saved value.
  std::vector<std::string> unmatched_variables() const;

 private:
  struct Observer;
  /// A live object, and the index of its counterpart among the saved ones.
  struct Binding {
    std::weak_ptr<Observer> live;
    std::size_t saved;
  };
  struct Assignment;
  class DeferredValueCopier;

  void resume(std::vector<Binding> pending);
  void match(const Binding& binding, bool slots, std::vector<Assignment>& assignments);
  void bind_children(const Binding& binding, std::vector<Binding>& pending);
  Binding bind(Trackable& object, std::size_t saved);
  bool has_values_under(std::size_t saved) const;

  std::string path_;
  std::uint64_t serial_ = 0;
  Snapshot snapshot_;  // Each value is released once it is assigned.
  std::size_t deferred_count_ = 0;
  std::vector<Binding> bindings_;  // By saved object; empty while it has no live one.
  std::unordered_map<const VariableBody*, std::pair<Variable, std::size_t>> matched_;
};

}  // namespace cornu::detail
