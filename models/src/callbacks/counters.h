#pragma once

#include <cstdint>

#include "cornu/framework/operand.h"
#include "cornu/framework/variable.h"

// Callbacks keep their counts in variables, so that a backup restores them.

namespace cornu::detail {

/// The initial value of a counter, for `Callback::add_state`.
inline Tensor counter(std::int64_t value) { return tensor(value, DType::int64); }

/// The current value of such a counter.
inline std::int64_t count_in(const Variable& variable) {
  return variable.value().item<std::int64_t>();
}

}  // namespace cornu::detail
