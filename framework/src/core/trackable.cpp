#include "cornu/framework/trackable.h"

namespace cornu {

Trackable::~Trackable() = default;

std::vector<TrackedVariable> Trackable::tracked_variables() const { return {}; }

std::vector<TrackedChild> Trackable::tracked_children() const { return {}; }

bool Trackable::built() const { return true; }

void Trackable::when_built(std::function<void()> action) { action(); }

void Trackable::notify_growth() const {
  // A copy, since the listener may replace itself.
  if (const std::function<void()> listener = growth_listener_) listener();
}

}  // namespace cornu
