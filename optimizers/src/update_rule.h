#pragma once

#include <optional>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/math.h"
#include "cornu/optimizers/optimizer.h"

// The building blocks of the update rules in rules/.

namespace cornu::detail {

/// The dtype in which a variable of `dtype` is updated. In 16 bits, squared gradients underflow.
constexpr DType slot_dtype(DType dtype) {
  return dtype == DType::float64 ? DType::float64 : DType::float32;
}

/// An initial value for a slot of `variable`, with `value` in every element.
Tensor filled_slot(const Variable& variable, double value);

/// Updates an exponential moving average to `decay * mean + (1 - decay) * value`, and returns that.
Tensor update_moving_average(const Variable& mean, const Tensor& value, double decay);

/// Updates `m` and `v` as Adam does, and returns the new weight.
Tensor adam_step(const Optimizer::Update& update, const Variable& m, const Variable& v,
                 double beta_1, double beta_2, double epsilon);

/// `common`, with `weight_decay` unless it has its own.
OptimizerOptions with_weight_decay(OptimizerOptions common, std::optional<double> weight_decay);

}  // namespace cornu::detail
