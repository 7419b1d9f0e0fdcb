#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

Ftrl::Ftrl(const Options& options, const OptimizerOptions& common)
    : OptimizerWith(options, common) {
  using detail::require_non_negative;
  if (!(options.learning_rate_power <= 0)) {
    throw ValueError("expected `learning_rate_power` of 0 or less, found ",
                     options.learning_rate_power);
  }
  require_non_negative("initial_accumulator_value", options.initial_accumulator_value);
  require_non_negative("l1_regularization_strength", options.l1_regularization_strength);
  require_non_negative("l2_regularization_strength", options.l2_regularization_strength);
  require_non_negative("l2_shrinkage_regularization_strength",
                       options.l2_shrinkage_regularization_strength);
}

void Ftrl::create_slots(const Variable& variable) {
  add_slot(variable, "accumulator",
           {.initial_value = detail::filled_slot(variable, options().initial_accumulator_value)});
  add_slot(variable, "linear");
}

Tensor Ftrl::update_step(const Update& update) {
  const auto& [given_rate, rate_power, initial_value, l1, l2, shrinkage, beta] = options();
  const Tensor& rate = update.learning_rate;
  const Variable squares = get_slot(update.variable, "accumulator");
  const Variable linear = get_slot(update.variable, "linear");
  const Tensor old_size = power(squares, -rate_power);
  squares.assign_add(square(update.gradient));
  const Tensor size = power(squares, -rate_power);
  linear.assign_add(update.gradient + (2 * shrinkage - (size - old_size) / rate) * update.weight);
  return (clip(linear, -l1, l1) - linear) / ((size + beta) / rate + 2 * l2);
}

}  // namespace cornu
