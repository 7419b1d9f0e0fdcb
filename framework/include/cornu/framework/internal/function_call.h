#pragma once

#include <string_view>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/internal/symbolic.h"

namespace cornu::detail {

/// A call of a public function on symbolic tensors, in the terms that a model file needs to name
/// it.
struct FunctionCall {
  std::string_view name;              ///< Of the public function, or else of the op.
  std::vector<Config> settings = {};  ///< Its arguments that are not tensors, in order.
};

/// The call that `origin` records. `origin` must have an op.
FunctionCall function_call_of(const Origin& origin);

}  // namespace cornu::detail
