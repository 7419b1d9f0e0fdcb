#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/variable.h"

namespace cornu::detail {

class Tracer;
class Observer;

/// Where this thread's ops go while it is the innermost frame: into a trace or straight to their
/// kernels, and then past the frame's observers. Observers of outer frames see nothing.
class Frame {
 public:
  /// Enters a frame. Without a tracer, ops run at once: this is how initializers and other
  /// set-up step outside all traces and tapes.
  explicit Frame(Tracer* tracer = nullptr);
  ~Frame();
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  static Frame& current();

  Tracer* tracer() const { return tracer_; }
  Frame* outer() const { return outer_; }

  /// Whether an observer that is not paused needs to see each op.
  bool is_observed() const;

  /// Calls `notify` for each observer, oldest first. The ops that one applies meanwhile are shown
  /// to the older ones only.
  void for_each_observer(FunctionRef<void(Observer&)> notify);

 private:
  friend class Observer;
  struct Root {};
  explicit Frame(Root) {}

  Tracer* tracer_ = nullptr;
  Frame* outer_ = nullptr;
  Observer* oldest_ = nullptr;  // The observers form a list.
};

/// Sees each op and variable read in the frame where it was made: a tape, or forward mode.
class Observer {
 public:
  Observer();
  virtual ~Observer();
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;

  virtual void observe(const Call& call) = 0;
  virtual void observe_read(const Variable& variable, const Tensor& value) = 0;

  void pause() { ++pauses_; }
  void resume() { --pauses_; }
  bool paused() const { return pauses_ > 0; }

 private:
  friend class Frame;
  Frame* frame_;
  Observer* younger_ = nullptr;
  int pauses_ = 0;
};

/// Whether ops on this thread are being traced rather than run.
inline bool is_tracing() { return Frame::current().tracer() != nullptr; }

/// Settings that a call inherits from its callers on this thread. They are part of every graph
/// function's cache key.
struct TraceContext {
  std::optional<bool> training = {};
  Backend* backend = nullptr;            ///< That of the innermost `DeviceScope`; null outside all.
  DType compute_dtype = DType::float32;  ///< Of the policy that new layers get.
  DType variable_dtype = DType::float32;  ///< Likewise.
  std::optional<DType> autocast = {};     ///< What weights read as, under a mixed policy.
  std::uint64_t container = 0;            ///< The id of the innermost `ContainerScope`'s container.

  static TraceContext& current();
  bool operator==(const TraceContext&) const = default;
};

/// A flag, such as "trainable", that a trace may branch on. A trace remembers what it read, and a
/// graph function traces again when that no longer holds. Copies share the flag.
class TracedFlag {
 public:
  explicit TracedFlag(bool value) : value_(std::make_shared<std::atomic<bool>>(value)) {}

  bool get() const;
  void set(bool value) const { *value_ = value; }

  /// The value, unknown to any trace.
  bool peek() const { return *value_; }
  bool operator==(const TracedFlag&) const = default;

 private:
  std::shared_ptr<std::atomic<bool>> value_;
};

/// Says, while it lives, whether this thread may create variables. A graph function forbids that
/// after its first trace; code that makes each variable only once, as for slots, can allow it
/// again.
class VariableCreation {
 public:
  explicit VariableCreation(bool allowed);
  ~VariableCreation();
  VariableCreation(const VariableCreation&) = delete;
  VariableCreation& operator=(const VariableCreation&) = delete;

  static bool allowed();

 private:
  bool previous_;
};

}  // namespace cornu::detail
