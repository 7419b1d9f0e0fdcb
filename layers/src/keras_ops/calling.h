#pragma once

#include <algorithm>

#include "cornu/layers/internal/keras_ops.h"

namespace cornu::detail {

/// Calls the entry of the table for `function`, which must have one.
inline Tree call_keras_op(std::string_view function, std::span<const Tree> positional,
                          Keywords named = {}) {
  const auto op = std::ranges::find(op_classes(), function, &OpClass::function);
  return OpArguments(*op, positional, std::move(named)).run();
}

}  // namespace cornu::detail
