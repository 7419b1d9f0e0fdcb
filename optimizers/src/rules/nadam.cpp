#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

void Nadam::create_slots(const Variable& variable) {
  add_slot(variable, "m");
  add_slot(variable, "v");
}

void Nadam::create_non_slots() { add_non_slot("momentum_product", tensor(1.0)); }

/// The momentum climbs from about half of `beta_1` toward it.
Tensor Nadam::momentum_at(const Tensor& step) const {
  return options().beta_1 * (1 - 0.5 * power(0.96, step));
}

void Nadam::begin_update(const Tensor& step) {
  const Variable product = get_non_slot("momentum_product");
  product.assign(product * momentum_at(cast(step, product.dtype())));
}

Tensor Nadam::update_step(const Update& update) {
  const auto& [rate, beta_1, beta_2, epsilon] = options();
  const Tensor& gradient = update.gradient;
  const Tensor m = detail::update_moving_average(get_slot(update.variable, "m"), gradient, beta_1);
  const Tensor v =
      detail::update_moving_average(get_slot(update.variable, "v"), square(gradient), beta_2);
  const Tensor product = get_non_slot("momentum_product");
  const Tensor now = momentum_at(update.step);
  const Tensor next = momentum_at(update.step + 1);
  const Tensor direction =
      m * (next / (1 - product * next)) + gradient * ((1 - now) / (1 - product));
  const Tensor size = sqrt(v / (1 - power(beta_2, update.step)));
  return update.weight - update.learning_rate * direction / (size + epsilon);
}

}  // namespace cornu
