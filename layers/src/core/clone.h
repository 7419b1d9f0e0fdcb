#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/layer_scope.h"
#include "core/layer_state.h"

namespace cornu::detail {

/// One run of `Layer::clone`. A layer that is reached along several paths is cloned once, so layers
/// that were shared stay shared.
class Cloner : public LayerScope {
 public:
  static constexpr Kind kKind = Kind::clone;

  Cloner() : LayerScope(kKind) {}

  /// The clone of `layer`, whose values are not copied yet. A layer that was made during this run
  /// is already part of the clone, and is returned as it is.
  Ref<Layer> clone_of(const Ref<Layer>& layer);

  /// Builds `clone` as far as `original` is built, and gives it the same names, flags and values.
  void copy_state(LayerState& original, LayerState& clone);

 private:
  const std::uint64_t last_old_serial_ = LayerState::last_serial;
  std::unordered_map<const Layer*, Ref<Layer>> clones_;
  std::unordered_set<const LayerState*> copied_;
};

}  // namespace cornu::detail
