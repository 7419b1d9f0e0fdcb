#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

void RMSprop::create_slots(const Variable& variable) {
  add_slot(variable, "velocity");
  if (options().momentum > 0) add_slot(variable, "momentum", {.block = 1});
  if (options().centered) add_slot(variable, "average_gradient", {.block = 2});
}

Tensor RMSprop::update_step(const Update& update) {
  const auto& [rate, rho, momentum, epsilon, centered] = options();
  const auto slot = [&](std::string_view name) { return get_slot(update.variable, name); };
  Tensor spread = detail::update_moving_average(slot("velocity"), square(update.gradient), rho);
  if (centered)
    spread -= square(detail::update_moving_average(slot("average_gradient"), update.gradient, rho));
  Tensor step = update.learning_rate * update.gradient / sqrt(spread + epsilon);
  if (momentum > 0) {
    step += momentum * slot("momentum");
    slot("momentum").assign(step);
  }
  return update.weight - step;
}

}  // namespace cornu
