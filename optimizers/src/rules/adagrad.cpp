#include "cornu/optimizers/optimizers.h"
#include "update_rule.h"

namespace cornu {

void Adagrad::create_slots(const Variable& variable) {
  add_slot(variable, "accumulator",
           {.initial_value = detail::filled_slot(variable, options().initial_accumulator_value)});
}

Tensor Adagrad::update_step(const Update& update) {
  const Variable squares = get_slot(update.variable, "accumulator");
  squares.assign_add(square(update.gradient));
  return update.weight - update.learning_rate * update.gradient / sqrt(squares + options().epsilon);
}

}  // namespace cornu
