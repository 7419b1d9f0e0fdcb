#include "cornu/framework/ops/reduce.h"
#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

void Lamb::create_slots(const Variable& variable) {
  add_slot(variable, "m");
  add_slot(variable, "v");
}

Tensor Lamb::update_step(const Update& update) {
  const auto& [rate, beta_1, beta_2, epsilon] = options();
  const Tensor& gradient = update.gradient;
  const Tensor m = detail::update_moving_average(get_slot(update.variable, "m"), gradient, beta_1);
  const Tensor v =
      detail::update_moving_average(get_slot(update.variable, "v"), square(gradient), beta_2);
  const Tensor direction =
      m / (1 - power(beta_1, update.step)) / (sqrt(v / (1 - power(beta_2, update.step))) + epsilon);
  const Tensor weight_norm = sqrt(sum(square(update.weight)));
  const Tensor step_norm = sqrt(sum(square(direction)));
  const Tensor trust =
      where(logical_and(weight_norm > 0, step_norm > 0), weight_norm / step_norm, 1);
  return update.weight - trust * update.learning_rate * direction;
}

}  // namespace cornu
