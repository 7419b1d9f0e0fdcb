#pragma once

#include "keras_ops/table.h"

namespace cornu::detail {

/// @name The entries of each file in this folder
/// @{
void add_numpy_counting(OpTable& table);
void add_numpy_creation(OpTable& table);
void add_numpy_elementwise(OpTable& table);
void add_numpy_indexing(OpTable& table);
void add_numpy_joining(OpTable& table);
void add_numpy_layout(OpTable& table);
void add_numpy_matrices(OpTable& table);
void add_numpy_reductions(OpTable& table);
/// @}

}  // namespace cornu::detail
