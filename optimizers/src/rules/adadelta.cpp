#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

void Adadelta::create_slots(const Variable& variable) {
  add_slot(variable, "accumulated_grad");
  add_slot(variable, "accumulated_delta_var");
}

Tensor Adadelta::update_step(const Update& update) {
  const auto& [rate, rho, epsilon] = options();
  const Variable steps = get_slot(update.variable, "accumulated_delta_var");
  const Tensor gradients = detail::update_moving_average(
      get_slot(update.variable, "accumulated_grad"), square(update.gradient), rho);
  const Tensor step = sqrt(steps + epsilon) * update.gradient / sqrt(gradients + epsilon);
  detail::update_moving_average(steps, square(step), rho);
  return update.weight - update.learning_rate * step;
}

}  // namespace cornu
