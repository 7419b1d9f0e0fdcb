#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cornu/framework/function.h"

namespace cornu::detail {

/// Calls a graph function on many batches, and checks its argument only once.
struct BatchedCall {
  /// Each tensor of `first` must be followed in memory by `count` - 1 more of its size. The results
  /// are written likewise, each tensor's from its entry in `results` on.
  ///
  /// Returns false, having done nothing, unless the call would replay a graph on the CPU that has
  /// been traced already.
  static bool run(const Function& function, const Tree& first, std::int64_t count,
                  std::span<std::byte* const> results);
};

}  // namespace cornu::detail
