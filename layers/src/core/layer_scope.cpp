#include "core/layer_scope.h"

#include <utility>

namespace cornu::detail {

LayerScope::LayerScope(Kind kind) : kind_(kind), outer_(std::exchange(top(), this)) {}

LayerScope::~LayerScope() { top() = outer_; }

LayerScope*& LayerScope::top() {
  // Thread-local since the code between two scopes is a user's, and passes no context on.
  thread_local LayerScope* scope = nullptr;
  return scope;
}

LayerScope* LayerScope::find(Kind kind, LayerScope* from) {
  while (from != nullptr && from->kind_ != kind) from = from->outer_;
  return from;
}

}  // namespace cornu::detail
