#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

void ScheduleFreeAdamW::create_slots(const Variable& variable) {
  add_slot(variable, "z", {.initial_value = variable});
  add_slot(variable, "v");
}

// The weight lies between z, which takes the steps, and the average of all z so far.
Tensor ScheduleFreeAdamW::update_step(const Update& update) {
  const auto& [given_rate, beta_1, beta_2, epsilon, warmup_steps] = options();
  Tensor rate = update.learning_rate;
  if (warmup_steps > 0) rate *= minimum(update.step / warmup_steps, 1);
  const Variable z = get_slot(update.variable, "z");
  const Tensor average = (update.weight - (1 - beta_1) * z) / beta_1;
  const Tensor v = detail::update_moving_average(get_slot(update.variable, "v"),
                                                 square(update.gradient), beta_2);
  z.assign_sub(rate * update.gradient / (sqrt(v / (1 - power(beta_2, update.step))) + epsilon));
  return (1 - beta_1) * z + beta_1 * (average + (z - average) / update.step);
}

}  // namespace cornu
