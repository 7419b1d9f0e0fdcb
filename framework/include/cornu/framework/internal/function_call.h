#pragma once

#include <string_view>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/internal/symbolic.h"

namespace cornu::detail {

/// How user code could have spelled an op on symbolic tensors: what a file needs to say about it.
struct FunctionCall {
  std::string_view name;              ///< Of the public function, or else of the op.
  std::vector<Config> settings = {};  ///< Its arguments that are not tensors, in order.
};

/// The call that `origin`, which has an op, records.
FunctionCall function_call_of(const Origin& origin);

}  // namespace cornu::detail
