#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {
namespace {

Tensor root_mean_square(const Tensor& x) { return sqrt(mean(square(x))); }

}  // namespace

void Adafactor::create_slots(const Variable& variable) {
  const Shape& shape = variable.shape();
  // A vector has no factors, but Keras's files hold an integer in the place of each.
  const auto factor_without = [&](int axis) -> SlotOptions {
    return {shape.rank() >= 2 ? zeros(shape.without(axis)) : zeros({}, DType::int32)};
  };
  add_slot(variable, "r", factor_without(-1));
  add_slot(variable, "c", factor_without(-2));
  add_slot(variable, "v");
}

Tensor Adafactor::update_step(const Update& update) {
  const Tensor new_weight = power(update.step, options().beta_2_decay);
  const auto blend = [&](std::string_view name, const Tensor& value) {
    const Variable slot = get_slot(update.variable, name);
    slot.assign((1 - new_weight) * slot + new_weight * value);
    return slot.value();
  };
  const Tensor squares = square(update.gradient) + options().epsilon_1;
  const Variable v = get_slot(update.variable, "v");
  if (squares.rank() >= 2) {
    const Tensor rows = blend("r", mean(squares, -1));
    const Tensor columns = blend("c", mean(squares, -2));
    v.assign(expand_dims(rows / mean(rows, -1, true), -1) * expand_dims(columns, -2));
  } else {
    blend("v", squares);
  }
  const Tensor direction = update.gradient / sqrt(v);
  const Tensor rate = minimum(update.learning_rate, rsqrt(update.step)) *
                      maximum(root_mean_square(update.weight), options().epsilon_2) /
                      maximum(root_mean_square(direction) / options().clip_threshold, 1);
  return update.weight - rate * direction;
}

}  // namespace cornu
