#include "update_rule.h"

#include "cornu/framework/ops/array.h"

namespace cornu::detail {

Tensor filled_slot(const Variable& variable, double value) {
  return full(variable.shape(), value, slot_dtype(variable.dtype()));
}

Tensor update_moving_average(const Variable& mean, const Tensor& value, double decay) {
  Tensor next = mean + (value - mean) * (1 - decay);
  mean.assign(next);
  return next;
}

OptimizerOptions with_weight_decay(OptimizerOptions common, std::optional<double> weight_decay) {
  if (!common.weight_decay) common.weight_decay = weight_decay;
  return common;
}

}  // namespace cornu::detail
