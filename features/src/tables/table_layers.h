#pragma once

#include <functional>
#include <vector>

#include "cornu/framework/tensor.h"
#include "tables/table_columns.h"

// The layers that turn a table's inputs into what a network learns from. All are Keras's own.

namespace cornu::detail {

using Preprocessing = std::function<Tensor(const Tensor& input)>;

/// Scales and clips the amounts as those of the training `rows` call for, one-hot encodes the
/// labels and embeds the words. With the rows' `targets`, each amount also gets a piecewise linear
/// encoding.
Preprocessing table_preprocessing(const std::vector<InputColumn>& columns, const Tensor& rows,
                                  const Tensor& targets);

/// The layers of format version 1, whose checkpoints hold the weights that follow them.
Preprocessing version1_preprocessing(const std::vector<InputColumn>& columns, const Tensor& rows);

}  // namespace cornu::detail
