#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/variable.h"

// The thread-local state that decides what applying an op does.

namespace cornu::detail {

class Tracer;
class Observer;

/// One level of this thread's stack of traces. The innermost frame says whether ops are traced or
/// run, and which observers, such as tapes, see them. Observers of outer frames see nothing.
class Frame {
 public:
  /// Pushes a frame until its destructor pops it. Without a tracer, ops run eagerly, which is how
  /// initializers and other set-up escape all traces and tapes.
  explicit Frame(Tracer* tracer = nullptr);
  ~Frame();
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  /// The innermost frame. Each thread has an eager one at the bottom.
  static Frame& current();

  Tracer* tracer() const { return tracer_; }
  Frame* outer() const { return outer_; }

  /// Whether it has an observer that is not paused.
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

/// Sees each op and each variable read in the frame where it was made. Gradient tapes and
/// forward-mode differentiation are observers.
class Observer {
 public:
  Observer();
  virtual ~Observer();
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;

  /// Called after an op has been applied.
  virtual void observe(const Call& call) = 0;
  /// Called after `variable` has been read as `value`.
  virtual void observe_read(const Variable& variable, const Tensor& value) = 0;

  /// Hides ops from it until the matching `resume`.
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

/// A flag, such as "trainable", that traced code may branch on. Reading it adds a guard to the
/// trace, so a graph function traces again when the flag has changed. Copies share the flag.
class TracedFlag {
 public:
  explicit TracedFlag(bool value) : value_(std::make_shared<std::atomic<bool>>(value)) {}

  /// The value, with a guard if a trace is active.
  bool get() const;
  void set(bool value) const { *value_ = value; }

  /// The value, without a guard.
  bool peek() const { return *value_; }
  bool operator==(const TracedFlag&) const = default;

 private:
  std::shared_ptr<std::atomic<bool>> value_;
};

/// Allows or forbids creating variables on this thread while it lives. A graph function forbids it
/// after its first trace. Code that makes each variable only once, as for an optimizer's slots, may
/// allow it again.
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
