#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

Lion::Lion(const Options& options, const OptimizerOptions& common)
    : OptimizerWith(options, common) {
  detail::require_positive("beta_1", options.beta_1);
  detail::require_fraction("beta_1", options.beta_1);
}

void Lion::create_slots(const Variable& variable) { add_slot(variable, "momentum"); }

Tensor Lion::update_step(const Update& update) {
  const auto& [rate, beta_1, beta_2] = options();
  const Variable momentum = get_slot(update.variable, "momentum");
  const Tensor direction = sign(momentum * beta_1 + update.gradient * (1 - beta_1));
  detail::update_moving_average(momentum, update.gradient, beta_2);
  return update.weight - update.learning_rate * direction;
}

}  // namespace cornu
