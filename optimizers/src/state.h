#pragma once

#include <optional>
#include <vector>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/math.h"
#include "cornu/optimizers/optimizer.h"

namespace cornu::detail {

/// The dtype in which a variable of `dtype` is updated. In 16 bits, squared gradients underflow.
constexpr DType slot_dtype(DType dtype) {
  return dtype == DType::float64 ? DType::float64 : DType::float32;
}

/// The first value of a slot of `variable` that is full of `value`.
Tensor slot_full_of(const Variable& variable, double value);

/// Moves `mean` toward `value`, keeping the share `decay` of it, and returns the new mean.
Tensor update_mean(const Variable& mean, const Tensor& value, double decay);

/// Updates `m` and `v` as Adam does, and returns the new weight.
Tensor adam_step(const Optimizer::Update& update, const Variable& m, const Variable& v,
                 double beta_1, double beta_2, double epsilon);

/// `common`, with `weight_decay` unless it has its own.
OptimizerOptions with_weight_decay(OptimizerOptions common, std::optional<double> weight_decay);

/// Dense `gradients` after whichever clipping `options` ask for.
Gradients clipped(Gradients gradients, const OptimizerOptions& options);

/// Runs `step`, but unless `condition` holds, `optimizer` and the variables of `gradients` keep
/// their values. Selecting instead of branching keeps a compiled step one straight list of kernels.
void only_if(const Tensor& condition, const Optimizer& optimizer, const Gradients& gradients,
             FunctionRef<void()> step);

/// The variables of `gradients`.
std::vector<Variable> variables_of(const Gradients& gradients);

/// Those of `tracked` that Keras's files hold.
std::vector<Variable> in_keras_files(const std::vector<TrackedVariable>& tracked);

/// Throws unless there is one value of the right shape for each variable.
void check_values_for(const std::vector<Variable>& variables, const std::vector<Tensor>& values);

}  // namespace cornu::detail
