#include "cornu/optimizers/optimizers.h"
#include "state.h"
#include "update_rule.h"

namespace cornu {

Momentum::Momentum(const Options& options, const OptimizerOptions& common)
    : OptimizerWith(options, common) {
  detail::require_fraction("momentum", options.momentum);
}

void Momentum::create_slots(const Variable& variable) {
  if (options().momentum != 0) add_slot(variable, "momentum");
}

Tensor Momentum::update_step(const Update& update) {
  const double momentum = options().momentum;
  Tensor direction = update.gradient;
  if (momentum != 0) {
    const Variable accumulator = get_slot(update.variable, "momentum");
    const Tensor total = momentum * accumulator + update.gradient;
    accumulator.assign(total);
    direction = options().nesterov ? momentum * total + update.gradient : total;
  }
  return update.weight - update.learning_rate * direction;
}

/// The slots "momentum", which come last in `get_weights`.
std::vector<Variable> Momentum::accumulators() const {
  std::vector<TrackedVariable> tracked = tracked_variables();
  std::erase_if(tracked, [](const TrackedVariable& entry) { return entry.name != "momentum"; });
  return detail::in_keras_files(tracked);
}

std::vector<Tensor> Momentum::get_weights() const {
  std::vector<Tensor> values = Optimizer::get_weights();
  for (Tensor& value : std::span(values).last(accumulators().size())) value *= -learning_rate();
  return values;
}

void Momentum::set_weights(const std::vector<Tensor>& values) {
  Optimizer::set_weights(values);
  for (const Variable& slot : accumulators()) slot.assign(divide_no_nan(slot, -learning_rate()));
}

}  // namespace cornu
