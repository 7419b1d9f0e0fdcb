#pragma once

#include <vector>

#include "cornu/layers/internal/keras_ops.h"

namespace cornu::detail {

/// The module under which the upgraded config of a Keras 2 model has the ops below.
inline constexpr std::string_view kTensorFlow = "keras.src.ops.tensorflow";

/// The operations of Keras 2's graphs that Keras 3 lacks, with TensorFlow's names for arguments.
const std::vector<OpClass>& tensorflow_op_classes();

}  // namespace cornu::detail
