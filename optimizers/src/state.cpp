#include "state.h"

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {

void conditional_step(const Tensor& condition, const Optimizer& optimizer,
                      const Gradients& gradients, FunctionRef<void()> step) {
  std::vector<Variable> variables = variables_of(gradients);
  for (const TrackedVariable& tracked : optimizer.tracked_variables()) {
    variables.push_back(tracked.variable);
  }
  const std::vector<Tensor> before(variables.begin(), variables.end());
  step();
  for (std::size_t i = 0; i < variables.size(); ++i) {
    variables[i].assign(where(condition, variables[i], before[i]));
  }
}

std::vector<Variable> variables_of(const Gradients& gradients) {
  std::vector<Variable> variables;
  variables.reserve(gradients.size());
  for (const Gradient& gradient : gradients) variables.push_back(gradient.variable());
  return variables;
}

std::vector<Variable> in_keras_files(const std::vector<TrackedVariable>& tracked) {
  std::vector<Variable> variables;
  for (const TrackedVariable& entry : tracked) {
    if (entry.in_keras_files) variables.push_back(entry.variable);
  }
  return variables;
}

void check_values_for(const std::vector<Variable>& variables, const std::vector<Tensor>& values) {
  if (values.size() != variables.size()) {
    throw ValueError("the optimizer has ", variables.size(), " variables, but was given ",
                     values.size(), " values. Build it for the same trainable variables first.");
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].shape() != variables[i].shape()) {
      throw ShapeError("the optimizer's variable ", variables[i].name(), " has shape ",
                       variables[i].shape(), ", but value ", i, " has shape ", values[i].shape());
    }
  }
}

}  // namespace cornu::detail
