#pragma once

#include <span>

#include "cornu/framework/variable.h"

namespace cornu::detail {

/// Keeps this thread's host code away from the variables of a graph while that runs. The graph
/// has read them already, and may be halfway through overwriting those that it writes.
class BorrowedVariables {
 public:
  /// `writes` are positions in `reads`.
  BorrowedVariables(std::span<const Variable> reads, std::span<const int> writes);
  ~BorrowedVariables();
  BorrowedVariables(const BorrowedVariables&) = delete;
  BorrowedVariables& operator=(const BorrowedVariables&) = delete;

  /// Throws if a running graph writes `variable`, or reads it and the caller `assigns` to it.
  static void check(const Variable& variable, bool assigns);

 private:
  std::span<const Variable> reads_;
  std::span<const int> writes_;
  const BorrowedVariables* outer_;
};

}  // namespace cornu::detail
