#pragma once

#include <string_view>
#include <vector>

#include "network/layer_step.h"

// Keras 2, Keras 3 and cornu's layers disagree on masks in a few kinds of call. A call from a file
// follows the Keras that wrote it, whose name it keeps as the `file` of its site.

namespace cornu::detail {

/// The entry of a node in a config that names its rules. Without it they are Keras 3's.
inline constexpr std::string_view kMaskRulesKey = "mask_rules";

/// What to keep as the `file` of a call's site, given that entry.
const char* site_file_for(const Config& mask_rules);

/// That entry for `step`; null if Keras 3 would treat its masks alike.
Config mask_rules_of(const LayerStep& step);

/// `call(operands)`, with masks as the rules of `step` have them.
std::vector<Tensor> call_by_mask_rules(
    const LayerStep& step, std::vector<Tensor> operands,
    FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)> call);

/// Whether later steps find the inputs of `step` without their masks, as after Keras 3's
/// `MultiHeadAttention`.
bool consumes_masks(const LayerStep& step);

}  // namespace cornu::detail
