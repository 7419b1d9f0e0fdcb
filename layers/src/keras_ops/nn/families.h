#pragma once

#include "keras_ops/table.h"

namespace cornu::detail {

/// @name The entries of each file in this folder
/// @{
void add_nn_activations(OpTable& table);
void add_nn_normalizations(OpTable& table);
void add_nn_others(OpTable& table);
void add_nn_spatial(OpTable& table);
/// @}

}  // namespace cornu::detail
