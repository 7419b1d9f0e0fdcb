#pragma once

#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "cornu/optimizers/optimizer.h"

namespace cornu::detail {

/// The dtype in which a variable of `dtype` is updated. In 16 bits, squared gradients underflow.
constexpr DType slot_dtype(DType dtype) {
  return dtype == DType::float64 ? DType::float64 : DType::float32;
}

/// Dense `gradients` after whichever clipping `options` ask for.
Gradients clipped(Gradients gradients, const OptimizerOptions& options);

}  // namespace cornu::detail
