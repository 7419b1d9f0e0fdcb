#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

void Adamax::create_slots(const Variable& variable) {
  add_slot(variable, "m");
  add_slot(variable, "u");
}

Tensor Adamax::update_step(const Update& update) {
  const auto& [rate, beta_1, beta_2, epsilon] = options();
  const Tensor mean =
      detail::update_moving_average(get_slot(update.variable, "m"), update.gradient, beta_1);
  const Variable largest = get_slot(update.variable, "u");
  largest.assign(maximum(beta_2 * largest, abs(update.gradient)));
  const Tensor corrected_rate = update.learning_rate / (1 - power(beta_1, update.step));
  return update.weight - corrected_rate * mean / (largest + epsilon);
}

}  // namespace cornu
