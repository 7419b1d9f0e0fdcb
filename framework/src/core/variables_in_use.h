#pragma once

#include <span>

#include "cornu/framework/variable.h"

namespace cornu::detail {

/// Marks the variables of a running graph, so that a host function inside it cannot touch them. The
/// graph has read them already, and may be halfway through overwriting those that it writes.
class VariablesInUse {
 public:
  /// `writes` are positions in `reads`.
  VariablesInUse(std::span<const Variable> reads, std::span<const int> writes);
  ~VariablesInUse();
  VariablesInUse(const VariablesInUse&) = delete;
  VariablesInUse& operator=(const VariablesInUse&) = delete;

  /// Throws if a running graph writes `variable`, or reads it and the caller `assigns` to it.
  static void check(const Variable& variable, bool assigns);

 private:
  std::span<const Variable> reads_;
  std::span<const int> writes_;
  const VariablesInUse* outer_;
};

}  // namespace cornu::detail
