#pragma once

#include <vector>

#include "network/layer_step.h"

namespace cornu::detail {

/// `call(operands)`, with the masks of the operands and results as the rules of `step` have them.
std::vector<Tensor> call_by_mask_rules(
    const LayerStep& step, std::vector<Tensor> operands,
    FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)> call);

}  // namespace cornu::detail
