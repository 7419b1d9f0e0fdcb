#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cornu/framework/function.h"

namespace cornu::detail {

/// Calls a graph function on many consecutive batches, and looks its graph up only once.
struct BatchedCall {
  /// Runs `count` batches, which follow those of `first` in memory. The results are laid out
  /// likewise, each tensor's from its address in `results` on.
  ///
  /// Returns false, having done nothing, unless the function has been traced for such a batch and
  /// would run it on the CPU.
  static bool run(const Function& function, const Tree& first, std::int64_t count,
                  std::span<std::byte* const> results);
};

}  // namespace cornu::detail
