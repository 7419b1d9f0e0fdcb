#pragma once

#include <string>

#include "cornu/io/bytes.h"

namespace cornu::detail::saving {

/// Throws, with what to do, for the SavedModel that `name` is or belongs to.
[[noreturn]] void refuse_saved_model(const std::string& name);

/// Throws, with what to do, if `bytes` are a model for ONNX, TFLite or TensorFlow.
void refuse_other_frameworks(const io::Bytes& bytes);

}  // namespace cornu::detail::saving
