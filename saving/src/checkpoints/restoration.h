#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "checkpoints/snapshot.h"

namespace cornu::detail {

/// One call of `Checkpoint::restore`. It pairs live objects with saved ones along their names, and
/// each of those keeps it alive, to go on when the object gains a variable or a child.
class Restoration : public std::enable_shared_from_this<Restoration> {
 public:
  static std::shared_ptr<Restoration> start(const std::string& path, Trackable& root);

  /// The values of all that `root` reaches, followed by those that wait for it. Throws the error of
  /// an object whose state is missing.
  static Snapshot state_of(const Trackable& root);
  /// Whether a value waits for a variable that `object`, or an object within it, has yet to make.
  static bool is_awaited(const Trackable& object);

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
  struct Watch;
  struct Pairing {
    std::weak_ptr<Watch> live;
    std::size_t saved;
  };
  struct Assignment;
  class Carrier;

  void resume(std::vector<Pairing> pending);
  void match(const Pairing& pairing, bool slots, std::vector<Assignment>& assignments);
  void pair_children(const Pairing& pairing, std::vector<Pairing>& pending);
  Pairing pair(Trackable& object, std::size_t saved);
  bool has_values_under(std::size_t saved) const;

  std::string path_;
  std::uint64_t serial_ = 0;
  Snapshot snapshot_;  // Each value is let go once a variable has it.
  std::size_t waiting_ = 0;
  std::vector<Pairing> pairings_;  // By saved object; empty while it has no live one.
  std::unordered_map<const VariableBody*, std::pair<Variable, std::size_t>> matched_;
};

}  // namespace cornu::detail
