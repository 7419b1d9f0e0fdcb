#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cornu/framework/random.h"
#include "cornu/framework/ref.h"
#include "cornu/framework/trackable.h"

namespace cornu {
namespace detail {
class Restoration;
}

/// Something that a checkpoint holds, with its name.
class CheckpointItem {
 public:
  /// A variable.
  CheckpointItem(std::string name, Variable variable)
      : name_(std::move(name)), variable_(std::move(variable)) {}
  /// The state of a stream of random numbers.
  CheckpointItem(std::string name, const SeedGenerator& generator)
      : CheckpointItem(std::move(name), generator.state()) {}
  /// A layer, optimizer, metric, dataset iterator or other checkpoint, which it shares.
  template <std::derived_from<Trackable> T>
  CheckpointItem(std::string name, const Ref<T>& object)
      : name_(std::move(name)), object_(object.shared()) {}
  /// An object that outlives the checkpoint, such as a `Model`.
  CheckpointItem(std::string name, Trackable& object)
      : name_(std::move(name)), object_(std::shared_ptr<void>(), &object) {}

 private:
  friend class Checkpoint;

  std::string name_;
  Variable variable_;
  std::shared_ptr<Trackable> object_;
};

/// How far a `Checkpoint::restore` has come. Restoring goes on whether or not this is kept.
class RestoreStatus {
 public:
  /// The keys of the saved values that no variable has taken yet.
  std::vector<std::string> unmatched() const;

  /// Throws `NotFoundError`, naming them, if there are such values or there was no checkpoint.
  const RestoreStatus& assert_consumed() const;

  /// Throws `NotFoundError`, naming them, if variables exist for which the file has no value.
  const RestoreStatus& assert_existing_objects_matched() const;

  /// Accepts that there may have been no checkpoint, in which case the variables keep their
  /// initial values. Returns whether there was one.
  bool initialize_or_restore() const { return restoration_ != nullptr; }

 private:
  friend class Checkpoint;

  const detail::Restoration& restoration() const;

  std::shared_ptr<const detail::Restoration> restoration_;
};

/// Saves and restores all the state of named objects: weights, slots, counters and positions.
///
///     Checkpoint checkpoint{{"network", network}, {"optimizer", optimizer}};
///     checkpoint.restore(latest_checkpoint("run")).initialize_or_restore();
///     ...
///     checkpoint.save("run/ckpt");  // run/ckpt-1.ckpt.h5, then -2, ...
///
/// A value's key is its path through the objects, such as "network/hidden/kernel", so the names
/// of the variables themselves do not matter.
class Checkpoint : public Trackable {
 public:
  /// Holds `items`.
  Checkpoint(std::initializer_list<CheckpointItem> items = {});

  /// Holds one more, and gives it its deferred values. A repeated name is an error.
  void add(const CheckpointItem& item);

  /// Advances `save_counter` and writes "`prefix`-<counter>.ckpt.h5", whose path it returns. The
  /// folder is made if need be, and the file is listed there for `latest_checkpoint`.
  std::string save(const std::string& prefix);

  /// Writes exactly `path`. Like `save`, it replaces a file only once the new one is whole.
  void write(const std::string& path) const;

  /// Reads and verifies the file, and assigns the variables that exist: all of them, or none if one
  /// does not fit. Any other value is deferred until its variable is made. If several calls
  /// defer a value for one variable, the latest wins. Without a path it does nothing.
  RestoreStatus restore(const std::optional<std::string>& path);

  /// The number of the last file that `save` wrote. It is saved and restored with the rest.
  std::int64_t save_counter() const;

  /// @name The object graph
  /// @{
  std::vector<TrackedVariable> tracked_variables() const override;
  std::vector<TrackedChild> tracked_children() const override;
  /// @}

 private:
  std::vector<CheckpointItem> items_;
  Variable save_counter_;
};

/// The path that `Checkpoint::save` wrote last in `folder` and that still exists, if any.
std::optional<std::string> latest_checkpoint(const std::string& folder);

/// Every value in a checkpoint file, by key.
std::vector<std::pair<std::string, Tensor>> read_checkpoint(const std::string& path);

/// Options of `CheckpointManager`.
struct CheckpointManagerOptions {
  std::optional<int> max_to_keep = 5;    ///< How many files to keep; none keeps all.
  std::string checkpoint_name = "ckpt";  ///< What the files' names start with.
};

/// Keeps the last few checkpoints in a folder, those of earlier runs included.
class CheckpointManager {
 public:
  /// `checkpoint` must outlive it.
  CheckpointManager(Checkpoint& checkpoint, std::string folder,
                    CheckpointManagerOptions options = {});

  /// Saves, then deletes the oldest files beyond `max_to_keep`. Returns the new file's path.
  std::string save();

  /// The paths of its files, oldest first.
  std::vector<std::string> checkpoints() const;

  /// The last of those, if any.
  std::optional<std::string> latest_checkpoint() const;

 private:
  Checkpoint* checkpoint_;
  std::string folder_;
  CheckpointManagerOptions options_;
};

}  // namespace cornu
