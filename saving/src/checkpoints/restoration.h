#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "checkpoints/snapshot.h"

namespace cornu::detail {

struct VariableBody;

/// One call of `Checkpoint::restore`. It pairs live objects with saved ones along their names, and
/// each of those keeps it alive, to go on when the object gains a variable or a child.
class Restoration : public std::enable_shared_from_this<Restoration> {
 public:
  static std::shared_ptr<Restoration> start(const std::string& path, Trackable& root);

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

  void resume(std::vector<Pairing> pending);
  void match(const Pairing& pairing, bool slots, std::vector<Assignment>& assignments);
  void pair_children(const Pairing& pairing, std::vector<Pairing>& pending);
  Pairing pair(Trackable& object, std::size_t saved);

  std::string path_;
  std::uint64_t serial_ = 0;
  Snapshot snapshot_;  // Each value is let go once a variable has it.
  std::size_t waiting_ = 0;
  std::vector<Pairing> pairings_;  // By saved object; empty while it has no live one.
  std::unordered_map<const VariableBody*, std::pair<Variable, std::size_t>> matched_;
};

}  // namespace cornu::detail
