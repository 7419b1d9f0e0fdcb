#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cornu/framework/variable.h"

namespace cornu {
namespace detail {
class Restoration;
}

class Trackable;

/// A variable as its owner lists it.
struct TrackedVariable {
  std::string name = {};   ///< Unique within the owner, or among the slots of one variable.
  Variable variable = {};  ///< The variable.
  bool in_keras_files =
      true;               ///< False for state that only checkpoints hold, like random counters.
  Variable slot_of = {};  ///< For an optimizer's slot, the variable that it belongs to.
};

/// An object as its parent lists it.
struct TrackedChild {
  std::string name = {};        ///< Its path from the parent in files, such as "layers/dense_1".
  Trackable* object = nullptr;  ///< Kept alive by the parent.
  std::string alias = {};       ///< Another path under which Keras may have filed it.
};

/// A node in the graph of objects that hold state. Layers, optimizers and metrics are such nodes,
/// and weight files and checkpoints walk the graph without knowing any of them.
class Trackable {
 public:
  Trackable() = default;
  virtual ~Trackable();
  Trackable(const Trackable&) = delete;
  Trackable& operator=(const Trackable&) = delete;

  /// This object's own variables, in the order in which Keras's files hold them.
  virtual std::vector<TrackedVariable> tracked_variables() const;

  /// The objects that this one holds. One object may be reachable along several paths.
  virtual std::vector<TrackedChild> tracked_children() const;

  /// Whether this object has made its own variables.
  virtual bool built() const;

  /// Runs `action` once this object and all that it uses are built, before any result is computed
  /// from their variables; at once if they are. It replaces an action that still waits.
  virtual void when_built(std::function<void()> action);

 protected:
  /// A subclass calls this after it has gained a variable or a child.
  void notify_growth() const;

 private:
  friend class detail::Restoration;

  // So that a saved value that waits for a variable or a child can be restored.
  std::function<void()> growth_listener_;
};

}  // namespace cornu
