#pragma once

#include <cstdint>
#include <memory>

#include "commands/training/architectures.h"

namespace cornu::cli {

/// What `mlp` is for a table: several small networks side by side in one model, which answers with
/// their mean, as TabM does (Gorishniy, Kotelnikov and Babenko, 2024).
Design design_tabular_ensemble(const DataDescription& data, std::int64_t samples);

/// `model`, ready to be trained. If it is such an ensemble, each member learns from its own loss:
/// trained through their mean, they would be one large network that overfits.
std::unique_ptr<Model> for_training(Model model);

}  // namespace cornu::cli
