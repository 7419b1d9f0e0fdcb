#pragma once

#include <vector>

#include "cornu/framework/options.h"
#include "cornu/layers/layer.h"

// All that the rest of the module knows of low-rank adaptation.

namespace cornu::detail {

/// The value of `weight`, the kernel or table of `layer`, plus the product of any LoRA factors.
Tensor adapted(const Layer& layer, const Variable& weight);

/// Adds the factors that `enable_lora` asked for before the layer had its weights.
void build_lora(Layer& layer);

/// Enables LoRA if `config` asks for it. For a class that has none, it leaves the keys unread.
void read_lora(ConfigReader& config, const Ref<Layer>& layer);
/// The inverse of `read_lora`.
void write_lora(const Layer& layer, Config& config);

/// The tracked variables of `layer` without any factors. With `merge`, a new variable that holds
/// the sum takes the place of the adapted weight.
std::vector<TrackedVariable> variables_without_lora(const Layer& layer, bool merge);

}  // namespace cornu::detail
