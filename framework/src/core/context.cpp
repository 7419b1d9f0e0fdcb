#include "cornu/framework/internal/context.h"

#include <new>
#include <utility>

#include "cornu/framework/internal/tracer.h"

namespace cornu::detail {
namespace {

constinit thread_local Frame* innermost_frame = nullptr;
constinit thread_local bool variables_allowed = true;

}  // namespace

Frame::Frame(Tracer* tracer) : tracer_(tracer), outer_(&current()) { innermost_frame = this; }

Frame::~Frame() {
  // A tape on the heap may live on.
  for (Observer* observer = oldest_; observer != nullptr; observer = observer->younger_) {
    observer->frame_ = nullptr;
  }
  innermost_frame = outer_;
}

Frame& Frame::current() {
  if (innermost_frame == nullptr) {
    // Never destroyed, so that ops still work in the destructors of a user's static objects.
    alignas(Frame) thread_local std::byte root[sizeof(Frame)];
    innermost_frame = new (root) Frame(Root());
  }
  return *innermost_frame;
}

bool Frame::is_observed() const {
  for (const Observer* observer = oldest_; observer != nullptr; observer = observer->younger_) {
    if (!observer->paused()) return true;
  }
  return false;
}

void Frame::for_each_observer(FunctionRef<void(Observer&)> notify) {
  // Paused rather than unlinked, so that an observer which a rule makes meanwhile works as usual.
  struct Silence {
    explicit Silence(Observer* first) {
      for (; first != nullptr; first = first->younger_) observers.push_back(first);
      for (Observer* observer : observers) observer->pause();
    }
    ~Silence() {
      for (Observer* observer : observers) observer->resume();
    }
    SmallVector<Observer*, 4> observers;
  };
  for (Observer* observer = oldest_; observer != nullptr; observer = observer->younger_) {
    if (observer->paused()) continue;
    const Silence silence(observer);
    notify(*observer);
  }
}

Observer::Observer() : frame_(&Frame::current()) {
  // The root frame is never destroyed, but its memory goes with its thread.
  struct ThreadEnd {
    ~ThreadEnd() {
      Observer* observer = std::exchange(Frame::current().oldest_, nullptr);
      for (; observer != nullptr; observer = observer->younger_) observer->frame_ = nullptr;
    }
  };
  thread_local const ThreadEnd releases_observers;

  Observer** link = &frame_->oldest_;
  while (*link != nullptr) link = &(*link)->younger_;
  *link = this;
}

Observer::~Observer() {
  if (frame_ == nullptr) return;
  Observer** link = &frame_->oldest_;
  while (*link != this) link = &(*link)->younger_;
  *link = younger_;
}

TraceContext& TraceContext::current() {
  thread_local TraceContext context;
  return context;
}

bool TracedFlag::get() const {
  const bool value = peek();
  if (Tracer* const tracer = Frame::current().tracer()) tracer->add_guard(*this, value);
  return value;
}

VariableCreation::VariableCreation(bool allowed)
    : previous_(std::exchange(variables_allowed, allowed)) {}

VariableCreation::~VariableCreation() { variables_allowed = previous_; }

bool VariableCreation::allowed() { return variables_allowed; }

}  // namespace cornu::detail
