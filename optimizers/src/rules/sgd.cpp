#include "cornu/framework/internal/updates.h"
#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

SGD::SGD(const Options& options, const OptimizerOptions& common) : OptimizerWith(options, common) {
  detail::require_fraction("momentum", options.momentum);
}

void SGD::create_slots(const Variable& variable) {
  if (options().momentum != 0) add_slot(variable, "momentum");
}

Tensor SGD::update_step(const Update& update) {
  if (options().momentum == 0) return update.weight - update.learning_rate * update.gradient;
  const Variable velocity = get_slot(update.variable, "momentum");
  const detail::MomentumState next =
      detail::momentum_update({update.weight, velocity}, update.gradient, update.learning_rate,
                              options().momentum, options().nesterov);
  velocity.assign(next.velocity);
  return next.weight;
}

}  // namespace cornu
