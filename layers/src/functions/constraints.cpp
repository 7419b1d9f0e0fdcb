#include "cornu/layers/constraints.h"

#include "cornu/framework/ops.h"
#include "functions/keras_functions.h"

namespace cornu {
namespace constraints {
namespace {

constexpr double kEpsilon = 1e-7;  // Keras's guard against dividing by zero.

Tensor norms(const Tensor& x, const Ints& axes) {
  return sqrt(sum(square(x), axes.empty() ? Axes() : Axes(axes), true));
}

}  // namespace

CORNU_FIELDS(MaxNorm, max_value, axis)
CORNU_FIELDS(UnitNorm, axis)
CORNU_FIELDS(MinMaxNorm, min_value, max_value, rate, axis)

Tensor NonNeg::operator()(const Tensor& weight) const { return maximum(weight, 0); }

Tensor MaxNorm::operator()(const Tensor& weight) const {
  return MinMaxNorm{.max_value = max_value, .axis = axis}(weight);
}

Tensor UnitNorm::operator()(const Tensor& weight) const {
  return weight / (norms(weight, axis) + kEpsilon);
}

Tensor MinMaxNorm::operator()(const Tensor& weight) const {
  const Tensor present = norms(weight, axis);
  const Tensor wanted = clip(present, min_value, max_value) * rate + present * (1 - rate);
  return weight * (wanted / (present + kEpsilon));
}

}  // namespace constraints

namespace detail {

void add_keras_functions(std::vector<FunctionClass<Constraint>>& classes) {
  using namespace constraints;
  constexpr std::string_view kModule = "keras.constraints";
  classes = {function_class<Constraint, NonNeg>("NonNeg", kModule),
             function_class<Constraint, MaxNorm>("MaxNorm", kModule),
             function_class<Constraint, UnitNorm>("UnitNorm", kModule),
             function_class<Constraint, MinMaxNorm>("MinMaxNorm", kModule)};
}

}  // namespace detail

}  // namespace cornu
