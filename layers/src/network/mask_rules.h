#pragma once

#include <vector>

#include "call/symbolic_call.h"

namespace cornu::detail {

/// Runs `call(operands)`, and hides, passes on or drops masks as the `CallRules` of `step` say.
std::vector<Tensor> call_by_mask_rules(
    const SymbolicCall& step, std::vector<Tensor> operands,
    FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)> call);

}  // namespace cornu::detail
