#pragma once

#include <cstdint>

#include "core/layer_scope.h"
#include "cornu/framework/error.h"

namespace cornu::detail {

/// While it lives, new weights start as zeros and their initializers do not run.
class SkipInitializers : public LayerScope {
 public:
  static constexpr Kind kKind = Kind::skip_initializers;

  /// `budget` limits the elements of all those weights, so that a config cannot exhaust the memory.
  explicit SkipInitializers(std::int64_t budget) : LayerScope(kKind), budget_(budget) {}

  /// Takes `count` elements from the budget. Throws `ValueError` if fewer are left.
  void spend(std::int64_t count) {
    if (count > budget_) {
      throw ValueError("the config asks for ", count, " elements here, but only ", budget_,
                       " stored ones are left. The config and the weights do not belong together.");
    }
    budget_ -= count;
  }

 private:
  std::int64_t budget_;
};

}  // namespace cornu::detail
