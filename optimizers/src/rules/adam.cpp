#include "cornu/framework/internal/updates.h"
#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {
namespace {

/// The learning rate, corrected for means that began at 0.
Tensor corrected_rate(const Optimizer::Update& update, double beta_1, double beta_2) {
  return update.learning_rate * sqrt(1 - power(beta_2, update.step)) /
         (1 - power(beta_1, update.step));
}

}  // namespace

Tensor detail::adam_step(const Optimizer::Update& update, const Variable& m, const Variable& v,
                         double beta_1, double beta_2, double epsilon) {
  const AdamState next =
      adam_update({update.weight, m, v}, update.gradient, corrected_rate(update, beta_1, beta_2),
                  beta_1, beta_2, epsilon);
  m.assign(next.m);
  v.assign(next.v);
  return next.weight;
}

Adam::Adam(const Options& options, const OptimizerOptions& common)
    : OptimizerWith(options, common) {
  detail::require_fraction("beta_1", options.beta_1);
  detail::require_fraction("beta_2", options.beta_2);
}

void Adam::create_slots(const Variable& variable) {
  add_slot(variable, "m");
  add_slot(variable, "v");
  if (options().amsgrad) add_slot(variable, "vhat", {.block = 1});
}

void Adam::create_non_slots() {
  const Tensor step = cast(iterations() + 1, DType::float32);
  add_non_slot("beta1_power", power(options().beta_1, step), /*in_keras_files=*/false);
  add_non_slot("beta2_power", power(options().beta_2, step), /*in_keras_files=*/false);
}

// The powers follow from the step and are never read back, since Keras's files lack them.
void Adam::begin_update(const Tensor& step) {
  const Tensor number = cast(step, DType::float32);
  get_non_slot("beta1_power").assign(power(options().beta_1, number) * options().beta_1);
  get_non_slot("beta2_power").assign(power(options().beta_2, number) * options().beta_2);
}

Tensor Adam::update_step(const Update& update) {
  const auto& [rate, beta_1, beta_2, epsilon, amsgrad] = options();
  const Variable m = get_slot(update.variable, "m");
  const Variable v = get_slot(update.variable, "v");
  if (!amsgrad) return detail::adam_step(update, m, v, beta_1, beta_2, epsilon);
  const Variable largest = get_slot(update.variable, "vhat");
  const Tensor mean = detail::update_moving_average(m, update.gradient, beta_1);
  largest.assign(
      maximum(largest, detail::update_moving_average(v, square(update.gradient), beta_2)));
  return update.weight - mean * corrected_rate(update, beta_1, beta_2) / (sqrt(largest) + epsilon);
}

AdamW::AdamW(const Options& options, const OptimizerOptions& common)
    : Adam(
          {options.learning_rate, options.beta_1, options.beta_2, options.epsilon, options.amsgrad},
          detail::with_weight_decay(common, options.weight_decay)) {}

}  // namespace cornu
