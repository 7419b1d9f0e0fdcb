#pragma once

#include "keras_ops/table.h"

namespace cornu::detail {

/// @name The parts of `add_math_ops`
/// @{
void add_ctc_ops(OpTable& table);
void add_signal_ops(OpTable& table);
void add_statistics_ops(OpTable& table);
/// @}

/// The two tensors of a result, as a tuple.
Tree both(const auto& result) {
  const auto& [first, second] = result;
  return Tree{first, second};
}

}  // namespace cornu::detail
